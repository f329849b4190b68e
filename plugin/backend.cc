#include "plugin/backend.h"

#include <algorithm>
#include <utility>

#include "ir/clone.h"
#include "ir/ops/control.h"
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

// Returns the new node.
Node* make_plain_fusion(Node& node) {
  Builder builder = Builder::before(node);
  auto body = std::make_unique<Graph>(&node.graph());
  Cloner().clone_graph(*body, node.region(0));
  const Values results = ops::fused(builder, node.operands(), std::move(body));
  for (Value* result : node.results()) {
    result->replace_uses_with(results[result->index()]);
  }
  Node* plain = node.previous();
  node.graph().erase(node);
  return plain;
}

// Afterwards the nodes of plug-ins' ops are those that have a kernel, or only an evaluator.
void expand_declined(Graph& graph, std::string_view target, PluginUses& uses) {
  for (Node* node = graph.first(); node != nullptr;) {
    const bool is_fusion = ops::is_fusion(node->op());
    if (plugin_op(node->op()) == nullptr) {
      if (is_fusion && uses_plugins(node->region(0))) {
        node = decompose_in_place(*node);
        continue;
      }
      for (const std::unique_ptr<Graph>& region : node->regions()) {
        expand_declined(*region, target, uses);
      }
      node = node->next();
      continue;
    }
    const std::optional<std::string> refusal = plugin_refusal(*node, target);
    note(*node, refusal.value_or(""), uses);
    if (!refusal || !node->op().is_composite()) {
      node = node->next();
    } else {
      node = is_fusion ? make_plain_fusion(*node) : decompose_in_place(*node);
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
    Module adapted = bare_->adapt(module);
    PluginUses uses;
    expand_declined(*adapted.graph, target_, uses);
    return adapted;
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
    expand_declined(*bare.adapt(module).graph, target, uses);
  }
  return uses;
}

}  // namespace mxc::host
