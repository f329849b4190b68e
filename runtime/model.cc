#include "runtime/model.h"

#include <utility>

#include "runtime/fork_guard.h"
#include "runtime/legalize.h"
#include "runtime/lowering.h"

namespace mxc {
namespace {

void count_fallbacks(const Graph& legal, const Backend& backend, FallbackOps& counts) {
  for (const Node* node : kernel_nodes(legal)) {
    if (backend.refusal(*node)) {
      ++counts[std::string(node->op().name)];
    }
  }
}

}  // namespace

Model::Model(Module module, std::shared_ptr<const Backend> backend)
    : module_(std::move(module)),
      backend_(std::move(backend)),
      plan_(std::make_unique<const Plan>(lower(module_, *backend_))) {
  ForkGuard::register_handlers();
  count_fallbacks(*plan_->module.graph, *backend_, fallback_ops_);
}

Model::~Model() = default;

std::string Model::plan_text() const { return format_as(*plan_); }

FallbackOps fallback_ops(const Module& module, const Backend& backend) {
  FallbackOps counts;
  count_fallbacks(*legalize(module, backend).graph, backend, counts);
  return counts;
}

}  // namespace mxc
