#include "passes/trim/rows.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/layout.h"
#include "ir/ops/relative_attention.h"
#include "passes/simplify/simplify.h"
#include "passes/trim/row_wise.h"
#include "passes/trim/selection.h"

namespace mxc {
namespace {

using Kind = Selection::Kind;

// All the readers of a value, and the rows that serve them all.
struct Demand {
  std::vector<Reading> readings;
  Axes axes;
  Selection rows;
};

// Widens a slice to the least one that also covers `other`, if their order is known.
bool cover(Selection& rows, const Selection& other) {
  if (rows.kind != Kind::kSlice || other.kind != Kind::kSlice || rows.step != 1 ||
      other.step != 1 || !(rows.start - other.start).is_constant() ||
      !(rows.sizes[0] - other.sizes[0]).is_constant()) {
    return false;
  }
  const Dim end = max(rows.start + rows.sizes[0], other.start + other.sizes[0]);
  rows.start = min(rows.start, other.start);
  rows.sizes = {end - rows.start};
  return true;
}

// The work will move to the readers. It may enter the region of a `bind`, which runs just once.
bool can_move(const Value& value, const Graph& target) {
  const Graph* graph = &target;
  while (graph != &value.graph() && graph->owner()->is(ops::kBind)) {
    graph = graph->parent();
  }
  return graph == &value.graph();
}

std::optional<Demand> demand_on(const Value& value) {
  Demand demand;
  for (const Use& use : value.uses()) {
    const std::optional<Reading> reading = reading_of(use);
    if (!reading || !can_move(value, reading->reader->graph())) {
      return std::nullopt;
    }
    if (demand.readings.empty()) {
      demand.axes = reading->axes;
      demand.rows = reading->selection;
    } else if (reading->axes != demand.axes ||
               &reading->reader->graph() != &demand.readings.front().reader->graph() ||
               (reading->selection != demand.rows && !cover(demand.rows, reading->selection))) {
      return std::nullopt;
    }
    demand.readings.push_back(*reading);
  }
  const Selection& rows = demand.rows;
  const bool saves = !demand.readings.empty() && rows.from.back() != 1 &&
                     (rows.kind == Kind::kSlice ? rows.sizes != rows.from : rows.is_narrow());
  return saves ? std::optional(demand) : std::nullopt;
}

// A node that will compute the selected rows alone.
struct Trimmed {
  const Node* node = nullptr;
  Axes axes;
  std::vector<Axes> operand_axes;
};

// A run of queries has a run of the distances.
bool can_renumber_distances(const Node& node, const Selection& rows) {
  return node.operands().size() <= ops::kPositionKeysOperand ||
         (rows.kind == Kind::kSlice && rows.step == 1 && proved(at_least(rows.sizes[0], 1)));
}

void renumber_distances(Builder& builder, const Selection& rows, Values& operands) {
  const Dim count = ops::distance_count(rows.sizes[0], operands[1]->dim(1));
  for (const std::size_t i :
       {ops::kKeyRowsOperand, ops::kQueryRowsOperand, ops::kDistanceBiasOperand}) {
    if (i < operands.size() && operands[i] != nullptr) {
      operands[i] = ops::slice(builder, operands[i], operands[i]->rank() - 1, rows.start, count);
    }
  }
}

bool cuts_relative_queries(const Node& node, const Axes& axes) {
  return node.is(ops::kRelativeAttention) && axes.back() == 1;
}

std::optional<Trimmed> plan_node(const Node& node, const Axes& axes, const Selection& rows) {
  std::optional<std::vector<Axes>> found = operand_axes(node, axes);
  if (!found || (cuts_relative_queries(node, axes) && !can_renumber_distances(node, rows))) {
    return std::nullopt;
  }
  const auto can_take = [&](const Axes& own) {
    if (own.size() == 1 || own.front() == kNoAxis) {
      return true;
    }
    return own.front() == 0 && own.back() != 0 &&
           (rows.kind == Kind::kInEachSequence || own.back() == 1);
  };
  if (!std::ranges::all_of(*found, can_take)) {
    return std::nullopt;
  }
  return Trimmed{.node = &node, .axes = axes, .operand_axes = std::move(*found)};
}

// The nodes before the readers whose other rows are not needed, from the last to the first.
class Cone {
 public:
  Cone(const Node& last, const Demand& demand) : rows_(&demand.rows) {
    add(last, demand.axes);
    for (const Node* node = last.previous(); node != nullptr && !candidates_.empty();
         node = node->previous()) {
      if (candidates_.erase(node) > 0) {
        if (const std::optional<Axes> axes = axes_read(*node)) {
          add(*node, *axes);
        }
      }
    }
  }

  const std::vector<Trimmed>& nodes() const { return nodes_; }

 private:
  void add(const Node& node, const Axes& axes) {
    std::optional<Trimmed> trimmed = plan_node(node, axes, *rows_);
    if (!trimmed) {
      return;
    }
    places_[&node] = nodes_.size();
    nodes_.push_back(std::move(*trimmed));
    for (const Value* operand : node.operands()) {
      if (operand != nullptr && operand->producer() != nullptr) {
        candidates_.insert(operand->producer());
      }
    }
  }

  // The axes on which all users of the node want the selected rows, if they agree.
  std::optional<Axes> axes_read(const Node& node) const {
    std::optional<Axes> common;
    for (const Value* result : node.results()) {
      for (const Use& use : result->uses()) {
        const auto user = places_.find(use.user);
        if (user == places_.end()) {
          return std::nullopt;
        }
        const Axes& axes = nodes_[user->second].operand_axes[use.operand];
        if (std::ranges::count(axes, kNoAxis) > 0 ||
            permute(result->shape(), axes) != rows_->from || common.value_or(axes) != axes) {
          return std::nullopt;
        }
        common = axes;
      }
    }
    return common;
  }

  const Selection* rows_;
  std::vector<Trimmed> nodes_;
  std::unordered_map<const Node*, std::size_t> places_;
  std::unordered_set<const Node*> candidates_;
};

Node& first_reader(const Demand& demand) {
  const auto reads = [&](const Node& node) {
    return std::ranges::find(demand.readings, &node, &Reading::reader) != demand.readings.end();
  };
  return *std::ranges::find_if(demand.readings.front().reader->graph(), reads);
}

// Returns the selected rows of the last node's result.
Value* rebuild(Builder& builder, const Cone& cone, const Selection& rows) {
  std::unordered_map<const Value*, Value*> trimmed;
  for (const auto& [node, axes, operand_axes] : cone.nodes() | std::views::reverse) {
    builder.set_origin(node->origin());
    Values operands = node->operands();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      operands[i] = trimmed.contains(operands[i])
                        ? trimmed.at(operands[i])
                        : rows.take_operand(builder, *node, operands[i], operand_axes[i]);
    }
    if (cuts_relative_queries(*node, axes)) {
      renumber_distances(builder, rows, operands);
    }
    const Values results = rebuild_on_rows(
        builder, *node, operands, rows.shape_after(node->results().front()->shape(), axes));
    for (const Value* result : node->results()) {
      trimmed[result] = results[result->index()];
    }
  }
  return trimmed.at(cone.nodes().front().node->result());
}

std::vector<const Node*> nodes_involved(const Cone& cone, const Demand& demand) {
  std::vector<const Node*> nodes;
  for (const Trimmed& trimmed : cone.nodes()) {
    nodes.push_back(trimmed.node);
  }
  for (const auto& reading : demand.readings) {
    nodes.push_back(reading.reader);
  }
  return nodes;
}

bool trim(const Node& node, std::unordered_set<const Node*>& replaced, RewriteLog& log) {
  const std::optional<Demand> demand =
      node.results().size() == 1 ? demand_on(*node.result()) : std::nullopt;
  if (!demand) {
    return false;
  }
  const Cone cone(node, *demand);
  // Moving past layout ops alone saves nothing, and two slices would change places for ever.
  const auto only_moves = [](const Trimmed& it) { return it.node->op().traits.moves_data; };
  if (std::ranges::all_of(cone.nodes(), only_moves)) {
    return false;
  }
  if (!log.allows("trim-rows", nodes_involved(cone, *demand))) {
    return false;
  }
  Builder builder = Builder::before(first_reader(*demand));
  Value* rows = rebuild(builder, cone, demand->rows);
  for (const auto& [reader, axes, wanted] : demand->readings) {
    Value* result = wanted == demand->rows
                        ? rows
                        : ops::slice(builder, rows, axes.front(), wanted.start - demand->rows.start,
                                     wanted.sizes.front());
    reader->result()->replace_uses_with(ops::reshape(builder, result, reader->result()->shape()));
  }
  for (const Trimmed& trimmed : cone.nodes()) {
    replaced.insert(trimmed.node);
    log.count(ops::is_attention(*trimmed.node) ? "trim-queries" : "trim-rows");
  }
  return true;
}

// The nodes that a rewrite replaces stay until the end, and hold back the nodes before them.
bool sweep(Graph& graph, RewriteLog& log) {
  std::unordered_set<const Node*> replaced;
  bool changed = false;
  for (Node* node = graph.last(); node != nullptr; node = node->previous()) {
    if (!ops::is_fusion(node->op())) {
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        changed = sweep(*region, log) || changed;
      }
    }
    changed = (!replaced.contains(node) && trim(*node, replaced, log)) || changed;
  }
  return changed;
}

}  // namespace

void trim_rows(Graph& graph, RewriteLog& log) {
  // Simplifying merges the selections that a sweep leaves, and may let them move on.
  constexpr int kMaxRounds = 32;
  simplify(graph, {}, log);
  for (int round = 0; round < kMaxRounds && sweep(graph, log); ++round) {
    erase_dead_nodes(graph);
    simplify(graph, {}, log);
  }
}

}  // namespace mxc
