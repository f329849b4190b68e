#include "runtime/lowering.h"

#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/loops.h"
#include "ir/ops/source.h"
#include "runtime/legalize.h"
#include "runtime/reference_kernel.h"
#include "runtime/weight_cache.h"

namespace mxc {
namespace {

// A back end that has no device, and so only plans, gives no address for an upload.
bool takes_constants(const Backend& backend) {
  return backend.upload(Tensor(DType::kU8, {1})) != nullptr;
}

class Lowering {
 public:
  Lowering(Plan& plan, const Backend& backend)
      : plan_(&plan), backend_(&backend), takes_constants_(takes_constants(backend)) {}

  void lower_module() {
    const Graph& graph = *plan_->module.graph;
    open_stage();
    for (const Value* input : graph.arguments()) {
      plan_->inputs.push_back(define(input));
    }
    lower_nodes(graph);
    for (const Value* output : graph.results()) {
      plan_->outputs.push_back(view_of(output, Access::kDense, *std::prev(graph.end())));
    }
    for (const View& output : plan_->outputs) {
      use(output);
    }
    plan_->output_stage = stage();
    close_stages(0);
    assign_ports();
    plan_->lazy_weights = weights_.lazy_weights();
  }

 private:
  std::size_t next_step() const { return plan_->steps.size(); }

  std::size_t stage() const { return open_stages_.back(); }

  template <typename Kind>
  std::size_t add_step(Kind step) {
    plan_->steps.emplace_back(std::move(step));
    plan_->stage_of_step.push_back(stage());
    return next_step() - 1;
  }

  void open_stage() {
    open_stages_.push_back(plan_->stages.size());
    plan_->stages.push_back({.first = next_step()});
  }

  void close_stages(std::size_t kept) {
    for (; open_stages_.size() > kept; open_stages_.pop_back()) {
      plan_->stages[stage()].end = next_step();
    }
  }

  // The first stage in which all symbols of the shape are bound.
  std::size_t shape_stage(const Shape& shape) const {
    SymbolRanges symbols;
    for (const Dim& dim : shape) {
      dim.collect_symbols(symbols);
    }
    std::size_t latest = 0;
    for (const auto& [name, range] : symbols) {
      if (const auto found = stage_of_symbol_.find(name); found != stage_of_symbol_.end()) {
        latest = std::max(latest, found->second);
      }
    }
    return latest;
  }

  // An output is written in place if it is the whole of a buffer that is nothing else yet.
  void assign_ports() {
    for (std::size_t i = 0; i < plan_->inputs.size(); ++i) {
      plan_->buffers[plan_->inputs[i].buffer].port = i;
    }
    for (std::size_t i = 0; i < plan_->outputs.size(); ++i) {
      const View& output = plan_->outputs[i];
      plan_->shape_stages.push_back(shape_stage(output.type.shape));
      Buffer& buffer = plan_->buffers[output.buffer];
      if (!buffer.constant && !buffer.port && plan_->shape_stages[i] <= buffer.stage &&
          output.offset == 0 &&
          (output.type == buffer.type ||
           element_count(output.type.shape) == element_count(buffer.type.shape))) {
        buffer.port = plan_->port_of_output(i);
      }
    }
  }

  // An arena buffer that the next step is the first to write.
  View add_buffer(const TensorType& type, std::size_t in_stage) {
    plan_->buffers.push_back(
        {.type = type, .lifetime = {.first = next_step(), .last = next_step()}, .stage = in_stage});
    return View::dense(plan_->buffers.size() - 1, type);
  }

  View define(const Value* value) { return views_[value] = add_buffer(value->type(), stage()); }

  // Notes that the next step reads or writes the view.
  void use(const View& view) {
    Buffer& buffer = plan_->buffers[view.buffer];
    buffer.lifetime.last = next_step();
    if (buffer.constant && !buffer.uploaded && takes_constants_) {
      const Tensor elements = buffer.constant->load();
      buffer.uploaded = backend_->upload(elements);
      if (buffer.uploaded.get() != elements.data()) {
        elements.release_pages();
      }
    }
  }

  void emit(Call call) {
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      const std::optional<View>& operand = call.operands[i];
      if (operand && call.kernel.access_to(i) != Access::kPacked) {
        use(*operand);
      }
    }
    for (const View& result : call.results) {
      use(result);
    }
    add_step(std::move(call));
  }

  void emit_copy(const View& from, const View& to, const Node& user,
                 std::optional<std::size_t> stacked_by = {}) {
    emit({.op = "copy",
          .node = &user,
          .kernel = backend_->make_copy_kernel(),
          .operands = {from},
          .results = {to},
          .stacked_by = stacked_by});
  }

  View copy_of(const View& view, const Node& user) {
    const View copy = add_buffer(view.type, stage());
    emit_copy(view, copy, user);
    return copy;
  }

  // The value's view, or a dense copy if that offers too little. Later users share the copy.
  View view_of(const Value* value, Access access, const Node& user) {
    if (const View view = views_.at(value); !view.offers(access)) {
      emit_copy(view, define(value), user);
      copied_.emplace_back(value, view);
    }
    return views_.at(value);
  }

  void lower_nodes(const Graph& graph) {
    for (const Node& node : graph) {
      if (needs_kernel(node)) {
        with_context([&] { return describe(node); }, [&] { lower_call(node); });
      } else if (is_view(node)) {
        lower_view(node);
      } else if (node.is(ops::kConstant)) {
        lower_constant(node);
      } else if (node.is(ops::kIf)) {
        lower_if(node);
      } else if (node.is_any({&ops::kFor, &ops::kWhile})) {
        lower_loop(node);
      } else if (node.is(ops::kBind)) {
        lower_bind(node);
      } else if (node.is(ops::kAssert)) {
        add_step(Assert{.node = &node, .condition = read_by_host(node)});
      }
    }
  }

  void lower_call(const Node& node) {
    Call call{.op = node.op().name,
              .node = &node,
              .kernel = backend_->refusal(node) ? make_reference_kernel(node)
                                                : backend_->make_kernel(node, weights_)};
    call.operands.resize(node.operands().size());
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (const Value* operand = node.operand(i)) {
        call.operands[i] = view_of(operand, call.kernel.access_to(i), node);
      }
    }
    for (const Value* result : node.results()) {
      call.results.push_back(define(result));
    }
    emit(std::move(call));
  }

  void lower_view(const Node& node) {
    const Value* source = node.operand(0);
    std::optional<View> view = apply_view(node, views_.at(source));
    if (!view) {
      view = apply_view(node, view_of(source, Access::kDense, node));
    }
    views_[node.result()] = view.value();
  }

  void lower_constant(const Node& node) {
    const Constant& constant = node.get(attr::kValue);
    const auto [entry, added] = constants_.try_emplace(constant.identity(), plan_->buffers.size());
    if (added) {
      plan_->buffers.push_back({.type = constant.type(), .constant = constant});
    }
    views_[node.result()] = View::dense(entry->second, constant.type());
  }

  // The first operand of a control op, which the next step copies to the host.
  View read_by_host(const Node& node) {
    const Value* operand = node.operand(0);
    const View view =
        view_of(operand, node.is(ops::kBind) ? Access::kDense : Access::kStrided, node);
    use(view);
    return view;
  }

  // `finish` copies what the region yields, and returns the results of its owner that it wrote.
  template <typename Finish>
  void lower_region(const Graph& region, const Finish& finish) {
    const std::size_t copied_outside = copied_.size();
    const std::size_t stages_outside = open_stages_.size();
    const std::size_t enter = add_step(Enter{.region = &region});
    lower_nodes(region);
    std::vector<View> results = finish();
    close_stages(stages_outside);
    std::get<Enter>(plan_->steps[enter]).end = next_step();
    std::get<Enter>(plan_->steps[enter]).results = std::move(results);
    // A copy made in a region does not exist unless that region has run.
    for (; copied_.size() > copied_outside; copied_.pop_back()) {
      views_[copied_.back().first] = copied_.back().second;
    }
  }

  // jump to ELSE unless condition; then-region; jump to END; ELSE: else-region; END:
  void lower_if(const Node& node) {
    const std::size_t to_else = add_step(Jump{.unless = read_by_host(node)});
    lower_branch(node.region(0), node);
    const std::size_t to_end = add_step(Jump{});
    std::get<Jump>(plan_->steps[to_else]).target = next_step();
    lower_branch(node.region(1), node);
    std::get<Jump>(plan_->steps[to_end]).target = next_step();
  }

  // Both branches end by copying what they yield to the buffers of their owner's results.
  void lower_branch(const Graph& region, const Node& owner) {
    lower_region(region, [&, outer_stage = stage()] {
      std::vector<View> results;
      for (const Value* result : owner.results()) {
        if (!views_.contains(result)) {
          views_[result] = add_buffer(result->type(), outer_stage);
        }
        emit_copy(views_.at(region.results()[result->index()]),
                  results.emplace_back(views_.at(result)), owner);
      }
      return results;
    });
  }

  // The state has a buffer for each operand, which the body reads and, at its end, overwrites.
  void lower_loop(const Node& node) {
    const Graph& body = node.region(0);
    const bool is_while = node.is(ops::kWhile);
    std::vector<View> state;
    for (const Value* operand : node.operands()) {
      state.push_back(copy_of(views_.at(operand), node));
    }
    const std::span<const View> carried = std::span(state).subspan(is_while ? 1 : 0);
    for (std::size_t i = 0; i < carried.size(); ++i) {
      views_[node.results()[i]] = views_[body.arguments()[is_while ? i : i + 1]] = carried[i];
    }
    std::vector<View> stacks;
    for (const Value* result : std::span(node.results()).subspan(carried.size())) {
      stacks.push_back(define(result));
    }
    Loop loop{.node = &node};
    if (is_while) {
      loop.go = state.front();
    } else if (const Value* iteration = body.arguments().front(); !iteration->uses().empty()) {
      loop.iteration = define(iteration);
    }
    const std::size_t buffers_outside = plan_->buffers.size();
    const std::size_t start = add_step(std::move(loop));
    lower_region(body, [&] {
      for (std::size_t i = 0; i < stacks.size(); ++i) {
        const View& row = views_.at(body.results()[state.size() + i]);
        emit_copy(row, View::dense(stacks[i].buffer, row.type), node, start);
      }
      carry(state, node);
      return stacks;
    });
    std::ranges::for_each(state, [&](const View& view) { use(view); });
    // What the body reads from outside is needed again by the next iteration.
    for (Buffer& buffer : std::span(plan_->buffers).first(buffers_outside)) {
      if (buffer.lifetime.last >= start) {
        buffer.lifetime.last = next_step();
      }
    }
    add_step(Next{.loop = start});
    std::get<Loop>(plan_->steps[start]).end = next_step();
  }

  // All of the state changes at once, so a part of it that is yielded again is set aside first.
  void carry(const std::vector<View>& state, const Node& loop) {
    std::vector<std::pair<View, View>> moves;
    for (std::size_t i = 0; i < state.size(); ++i) {
      const View next = views_.at(loop.region(0).results()[i]);
      if (next.buffer == state[i].buffer && next.offset == 0 && next.offers(Access::kDense)) {
        continue;
      }
      const bool in_state = std::ranges::find(state, next.buffer, &View::buffer) != state.end();
      moves.emplace_back(in_state ? copy_of(next, loop) : next, state[i]);
    }
    for (const auto& [from, to] : moves) {
      emit_copy(from, to, loop);
    }
  }

  // Its stage goes on past its region, so the results need no copy.
  void lower_bind(const Node& node) {
    const Graph& region = node.region(0);
    add_step(Bind{.node = &node, .sizes = read_by_host(node), .stage = plan_->stages.size()});
    open_stage();
    for (const Dim& symbol : node.get(attr::kSymbols)) {
      stage_of_symbol_[symbol.symbol()->name] = stage();
    }
    lower_nodes(region);
    for (const Value* result : node.results()) {
      views_[result] = views_.at(region.results()[result->index()]);
    }
  }

  Plan* plan_;
  const Backend* backend_;
  bool takes_constants_;
  WeightCache weights_;
  std::vector<std::size_t> open_stages_;                          // The innermost comes last.
  std::unordered_map<std::string, std::size_t> stage_of_symbol_;  // Of those that a Bind binds.
  std::unordered_map<const Value*, View> views_;
  std::vector<std::pair<const Value*, View>> copied_;  // With the view from before the copy.
  std::unordered_map<const void*, std::size_t> constants_;
};

}  // namespace

Plan lower(const Module& module, const Backend& backend) {
  Plan plan{.module = legalize(module, backend)};
  Lowering(plan, backend).lower_module();
  return plan;
}

}  // namespace mxc
