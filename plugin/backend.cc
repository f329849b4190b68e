#include "plugin/backend.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/outline.h"
#include "plugin/kernel_call.h"
#include "plugin/plugin.h"

namespace mxc::host {
namespace {

void note(const Node& node, const std::string& declined, PluginUses& uses) {
  const auto alike = std::ranges::find_if(uses, [&](const PluginUse& use) {
    return use.op == node.op().name && use.declined == declined;
  });
  if (alike != uses.end()) {
    ++alike->nodes;
    return;
  }
  const ops::OpSet& set = plugin_op(node.op())->plugin->set;
  uses.push_back({.plugin = set.name,
                  .version = set.version,
                  .op = std::string(node.op().name),
                  .nodes = 1,
                  .first_node = node.origin().empty() ? "" : node.origin().names().front(),
                  .declined = declined});
}

void make_plain_fusion(Node& node) {
  Builder builder = Builder::before(node);
  auto body = std::make_unique<Graph>(&node.graph());
  Cloner().clone_graph(*body, node.region(0));
  const Values results = ops::fused(builder, node.operands(), std::move(body));
  for (Value* result : node.results()) {
    result->replace_uses_with(results[result->index()]);
  }
  node.graph().erase(node);
}

// In order, and without those in the body of another.
void list_plugin_nodes(Graph& graph, std::vector<Node*>& nodes) {
  for (Node& node : graph) {
    if (plugin_op(node.op()) != nullptr) {
      nodes.push_back(&node);
      continue;
    }
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      list_plugin_nodes(*region, nodes);
    }
  }
}

// A kernel judges its node as the back end has adapted it. What it declines is expanded in the
// source, which is adapted anew, so that the back end treats those nodes as it does any others.
// In the result, the nodes of plug-ins' ops are those that have a kernel, or only an evaluator.
Module adapt_with_plugins(const Module& module, const Backend& bare, std::string_view target,
                          PluginUses& uses) {
  const Module source = clone(module);
  PluginUses expanded;
  while (true) {
    inline_mixed_fusions(*source.graph);
    erase_dead_nodes(*source.graph);
    Module adapted = bare.adapt(source);
    std::vector<Node*> originals;
    std::vector<Node*> nodes;
    list_plugin_nodes(*source.graph, originals);
    list_plugin_nodes(*adapted.graph, nodes);
    invariant(nodes.size() == originals.size(), "a back end has dropped a plug-in's node");

    std::vector<std::pair<const Node*, std::string>> kept;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const std::optional<std::string> refusal = plugin_refusal(*nodes[i], target);
      if (!refusal || !nodes[i]->op().is_composite()) {
        kept.emplace_back(nodes[i], refusal.value_or(""));
        continue;
      }
      note(*nodes[i], *refusal, expanded);
      if (ops::is_fusion(nodes[i]->op())) {
        make_plain_fusion(*originals[i]);
      } else {
        decompose_in_place(*originals[i]);
      }
    }
    if (kept.size() == nodes.size()) {
      for (const auto& [node, refusal] : kept) {
        note(*node, refusal, uses);
      }
      uses.insert(uses.end(), expanded.begin(), expanded.end());
      return adapted;
    }
  }
}

class PluginBackend final : public Backend {
 public:
  PluginBackend(std::shared_ptr<const Backend> bare, std::string_view target,
                KernelDecorator decorate)
      : bare_(std::move(bare)),
        target_(target == kCpu ? kCpu : kCuda),
        decorate_(std::move(decorate)) {}

  std::string name() const override { return bare_->name(); }

  Module adapt(const Module& module) const override {
    PluginUses uses;
    return uses_plugins(*module.graph) ? adapt_with_plugins(module, *bare_, target_, uses)
                                       : bare_->adapt(module);
  }

  std::optional<std::string> refusal(const Node& node) const override {
    return plugin_op(node.op()) != nullptr ? plugin_refusal(node, target_) : bare_->refusal(node);
  }

  bool allows_fallback() const override { return bare_->allows_fallback(); }

  Kernel make_kernel(const Node& node, WeightCache& weights) const override {
    if (plugin_op(node.op()) == nullptr) {
      return bare_->make_kernel(node, weights);
    }
    const Kernel kernel = make_plugin_kernel(node, target_);
    return decorate_ ? decorate_(node, kernel) : kernel;
  }

  Kernel make_copy_kernel() const override { return bare_->make_copy_kernel(); }

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) const override {
    return bare_->allocate(bytes);
  }

  std::shared_ptr<const std::byte> upload(const Tensor& tensor) const override {
    return bare_->upload(tensor);
  }

  std::unique_ptr<Stream> open_stream(int threads) const override {
    return bare_->open_stream(threads);
  }

 private:
  std::shared_ptr<const Backend> bare_;
  std::string_view target_;
  KernelDecorator decorate_;
};

}  // namespace

bool uses_plugins(const Graph& graph) {
  bool found = false;
  walk(graph, [&](const Node& node) { found = found || plugin_op(node.op()) != nullptr; });
  return found;
}

std::shared_ptr<const Backend> with_plugin_kernels(std::shared_ptr<const Backend> bare,
                                                   std::string_view target,
                                                   KernelDecorator decorate) {
  return std::make_shared<const PluginBackend>(std::move(bare), target, std::move(decorate));
}

PluginUses plugin_uses(const Module& module, const Backend& bare, std::string_view target) {
  PluginUses uses;
  if (uses_plugins(*module.graph)) {
    adapt_with_plugins(module, bare, target, uses);
  }
  return uses;
}

}  // namespace mxc::host
