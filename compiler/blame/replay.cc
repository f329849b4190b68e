#include "compiler/blame/replay.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "compiler/pass_trace.h"
#include "ir/clone.h"

namespace mxc {
namespace {

bool is_like(const Node& a, const Node& b) {
  const auto same_attribute = [](const NamedAttribute& x, const NamedAttribute& y) {
    return identical(x.value, y.value);
  };
  const auto same_operand = [&](const Value* x, const Value* y) {
    if (x == nullptr || y == nullptr || x->producer() == nullptr || y->producer() == nullptr) {
      return (x == nullptr) == (y == nullptr) && (x == nullptr || x->index() == y->index());
    }
    return describe(*x->producer()) == describe(*y->producer()) &&
           (!x->producer()->operands().empty() ||
            std::ranges::equal(x->producer()->attributes(), y->producer()->attributes(),
                               same_attribute));
  };
  return std::ranges::equal(a.attributes(), b.attributes(), same_attribute) &&
         std::ranges::equal(a.operands(), b.operands(), same_operand);
}

// The nodes of `before` for which `after` has none with their name, attributes and neighbours.
std::vector<const Node*> changed_nodes(const Graph& before, const Graph& after) {
  std::map<std::string, std::vector<const Node*>> namesakes;
  walk(after, [&](const Node& node) { namesakes[describe(node)].push_back(&node); });
  std::vector<const Node*> changed;
  walk(before, [&](const Node& node) {
    const auto is_twin = [&](const Node* other) { return is_like(node, *other); };
    if (!node.operands().empty() && !node.results().empty() &&
        std::ranges::none_of(namesakes[describe(node)], is_twin)) {
      changed.push_back(&node);
    }
  });
  return changed;
}

// Copies the module in the midst of a pass, less what that has left unused or has begun to build.
void capture(const Module& module, RewriteLog::Nodes nodes, Scene& scene) {
  Cloner copies;
  scene.module = copies.clone_module(module);
  std::vector<const Node*> suspects;
  for (const Node* node : nodes) {
    if (!node->results().empty()) {
      suspects.push_back(copies[node->results().front()]->producer());
    }
  }
  erase_dead_nodes(*scene.module.graph);
  std::unordered_set<const Node*> present;
  walk(*scene.module.graph, [&](const Node& node) { present.insert(&node); });
  std::erase_if(suspects, [&](const Node* node) { return !present.contains(node); });
  if (!suspects.empty()) {
    scene.suspects.push_back(std::move(suspects));
  }
}

}  // namespace

std::string format_as(const Step& step) {
  return fmt::format("{}the pass {}{}",
                     step.rule.empty() ? "" : fmt::format("the rule {} of ", quote(step.rule)),
                     quote(step.pass), step.site.op.empty() ? "" : " at " + format_as(step.site));
}

std::pair<Module, std::int64_t> Replay::run_all(const CompileOptions& options,
                                                const Observer& observer) const {
  Module module = clone(*source_);
  PassTrace trace(options, observer);
  std::int64_t steps = 0;
  run_passes(module, passes_,
             {.verify_each = true,
              .before_each = [&](const Pass&, const Module&) { trace.start_pass(); },
              .after_each = [&](const Pass& pass, const Module& it) { trace.end_pass(pass, it); },
              .gate = [&](std::string_view, RewriteLog::Nodes) { return ++steps > 0; }});
  trace.finish();
  return {std::move(module), steps};
}

Module Replay::run(std::int64_t steps) const {
  Module module = clone(*source_);
  run_passes(module, passes_,
             {.gate = [&](std::string_view, RewriteLog::Nodes) { return steps-- > 0; }});
  return module;
}

Scene Replay::scene_of(std::int64_t step) const {
  Scene scene;
  Module module = clone(*source_);
  std::string pass;
  std::int64_t seen = 0;
  const auto gate = [&](std::string_view rule, RewriteLog::Nodes nodes) {
    if (++seen == step) {
      scene.step = {
          .number = step, .pass = pass, .rule = std::string(rule), .site = site_of(nodes)};
      capture(module, nodes, scene);
    }
    return seen <= step;
  };
  run_passes(module, passes_,
             {.before_each = [&](const Pass& it, const Module&) { pass = it.name; }, .gate = gate});
  require(seen >= step, "the passes do not do the same each time, so they cannot be bisected");
  if (scene.suspects.empty()) {
    for (const Node* node : changed_nodes(*scene.module.graph, *module.graph)) {
      scene.suspects.push_back({node});
    }
  }
  return scene;
}

}  // namespace mxc
