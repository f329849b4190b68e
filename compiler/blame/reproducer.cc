#include "compiler/blame/reproducer.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/blame/excerpt.h"
#include "compiler/check/inner_values.h"
#include "compiler/check/pass_check.h"
#include "ir/contract.h"
#include "ir/extract.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/text/parser.h"

namespace mxc {
namespace {

using Nodes = std::vector<const Node*>;

// A rule may look further than the nodes that it names, so their neighbours are added in rings.
constexpr int kMaxRings = 4;
constexpr std::size_t kMaxNodes = 64;
constexpr std::size_t kMaxSuspects = 64;
// With more, it is worth trying whether real values can take the place of neighbours.
constexpr std::int64_t kFewNodes = 20;

// How much of the model a candidate keeps.
struct Fidelity {
  bool sizes = false;
  bool weights = false;
  bool inputs = false;
};
// The second kind takes a run of the whole model, and makes a long file.
constexpr auto kWithoutRealValues = std::to_array<Fidelity>({{}, {.sizes = true}});
constexpr auto kWithRealValues = std::to_array<Fidelity>({
    {.sizes = true, .weights = true},
    {.sizes = true, .inputs = true},
    {.sizes = true, .weights = true, .inputs = true},
});

// Without those of other graphs than the first one's, and without repeats.
void add(Nodes& nodes, const Node* node) {
  if (node != nullptr && !node->is(ops::kYield) && std::ranges::count(nodes, node) == 0 &&
      (nodes.empty() || &node->graph() == &nodes.front()->graph())) {
    nodes.push_back(node);
  }
}

Nodes with_neighbours(const Nodes& nodes, bool with_users) {
  Nodes wider = nodes;
  for (const Node* node : nodes) {
    for (const Value* input : inputs_of(*node)) {
      if (input->producer() != nullptr && !input->producer()->operands().empty()) {
        add(wider, input->producer());
      }
    }
    for (const Value* result : with_users ? node->results() : Values()) {
      for (const Use& use : result->uses()) {
        add(wider, use.user);
      }
    }
  }
  return wider;
}

bool is_computed_once(const Graph& graph) {
  return graph.owner() == nullptr ||
         (graph.owner()->is(ops::kBind) && is_computed_once(*graph.parent()));
}

class Search {
 public:
  Search(const Scene& scene, const Pass& pass, std::span<const Tensor> inputs, double tolerance)
      : scene_(&scene), pass_(&pass), inputs_(inputs), tolerance_(tolerance) {
    for (const auto& [name, size] : bind_inputs(scene.module, inputs)) {
      sizes_.emplace(name, size);
    }
  }

  // A rule looks only at what its root reads, while a pass may look at users too.
  std::optional<Reproducer> run(std::span<const Fidelity> fidelities) {
    const std::optional<Reproducer> found = widen(fidelities, /*with_users=*/false);
    return found ? found : widen(fidelities, /*with_users=*/true);
  }

 private:
  std::optional<Reproducer> widen(std::span<const Fidelity> fidelities, bool with_users) {
    std::vector<Nodes> groups;
    for (const Nodes& suspect :
         std::span(scene_->suspects).first(std::min(scene_->suspects.size(), kMaxSuspects))) {
      Nodes& group = groups.emplace_back();
      std::ranges::for_each(suspect, [&](const Node* node) { add(group, node); });
    }
    for (int ring = 0; ring <= kMaxRings; ++ring) {
      for (std::size_t i = 0; i < groups.size(); ++i) {
        for (const Fidelity& fidelity : fidelities) {
          if (std::optional<Reproducer> found = attempt(groups, i, fidelity)) {
            shrink(groups[i], fidelity, *found);
            found->site = site_of(scene_->suspects[i]);
            return found;
          }
        }
      }
      for (Nodes& group : groups) {
        group = with_neighbours(group, with_users);
      }
    }
    return std::nullopt;
  }

  std::optional<Reproducer> attempt(const std::vector<Nodes>& groups, std::size_t index,
                                    const Fidelity& fidelity) {
    if (groups[index].size() > std::max(kMaxNodes, scene_->suspects[index].size())) {
      return std::nullopt;
    }
    if (fidelity.inputs) {
      learn_values(groups);
    }
    return attempt(groups[index], fidelity);
  }

  // A cut can break what the whole graph keeps to, such as that inputs determine all sizes.
  std::optional<Reproducer> attempt(const Nodes& nodes, const Fidelity& fidelity) const {
    try {
      const Extract part = extract_module(nodes, fidelity.sizes ? sizes_ : Substitution());
      Tensors pinned;
      for (const Value* input : fidelity.inputs ? part.inputs : Values()) {
        const auto found = values_.find(input);
        require(found != values_.end(), "a value is not known");
        pinned.push_back(found->second);
      }
      const Excerpt excerpt = write_excerpt(part.module, pinned, fidelity.weights);
      Reproducer candidate{.ir = excerpt.ir,
                           .nodes = excerpt.nodes,
                           .has_real_weights = excerpt.has_real_weights,
                           .has_real_inputs = !pinned.empty(),
                           .failure = failure_of(excerpt.ir)};
      return candidate.failure.empty() ? std::nullopt : std::optional(std::move(candidate));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  // From the text, so that it is the file that is known to fail.
  std::string failure_of(const std::string& ir) const {
    const Source source{.format = ModelFormat::kIrText, .module = parse(ir)};
    Module module = clone(source.module);
    bool has_fired = false;
    const auto gate = [&](std::string_view rule, RewriteLog::Nodes) {
      has_fired = has_fired || rule == scene_->step.rule;
      return true;
    };
    run_passes(module, std::array{pass_}, {.gate = gate});
    return has_fired ? check_passes(source, module, tolerance_, {}).failure : "";
  }

  // Runs the model for what the groups read and give, if any of that is new.
  void learn_values(const std::vector<Nodes>& groups) {
    Values wanted;
    for (const Nodes& group : groups) {
      for (const Node* node : is_computed_once(group.front()->graph()) ? group : Nodes()) {
        for (Value* input : inputs_of(*node)) {
          const bool is_constant =
              input->producer() != nullptr && inputs_of(*input->producer()).empty();
          if (!is_constant && asked_.insert(input).second) {
            wanted.push_back(input);
          }
        }
      }
    }
    if (wanted.empty()) {
      return;
    }
    const Tensors outputs = interpret(with_outputs(scene_->module, wanted), inputs_);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      values_[wanted[i]] = outputs[outputs.size() - wanted.size() + i];
    }
  }

  // Drops the neighbours that the fault does not need, the furthest first.
  void shrink(Nodes nodes, const Fidelity& fidelity, Reproducer& best) const {
    const std::size_t own = scene_->step.site.op.empty() ? 1 : scene_->suspects.front().size();
    for (std::size_t i = nodes.size(); i > own; --i) {
      Nodes fewer = nodes;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i - 1));
      if (std::optional<Reproducer> smaller = attempt(fewer, fidelity)) {
        best = std::move(*smaller);
        nodes = std::move(fewer);
      }
    }
  }

  const Scene* scene_;
  const Pass* pass_;
  std::span<const Tensor> inputs_;
  double tolerance_;
  Substitution sizes_;
  std::unordered_set<const Value*> asked_;
  std::unordered_map<const Value*, Tensor> values_;
};

}  // namespace

std::optional<Reproducer> find_reproducer(const Scene& scene, const Pass& pass,
                                          std::span<const Tensor> inputs, double tolerance) {
  Search search(scene, pass, inputs, tolerance);
  std::optional<Reproducer> found = search.run(kWithoutRealValues);
  if (found && found->nodes < kFewNodes) {
    return found;
  }
  const std::optional<Reproducer> real = search.run(kWithRealValues);
  return real && (!found || real->nodes < found->nodes) ? real : found;
}

}  // namespace mxc
