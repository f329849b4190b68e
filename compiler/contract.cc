#include "compiler/contract.h"

#include "ir/ops/dynamic.h"

namespace mxc {
namespace {

std::vector<NamedType> named_types(const std::vector<std::string>& names, const Values& values) {
  std::vector<NamedType> types;
  types.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    types.push_back({.name = names[i], .type = values[i]->type()});
  }
  return types;
}

void list_assertions(const Graph& graph, std::vector<std::string>& assertions) {
  for (const Node& node : graph) {
    if (node.is(ops::kAssert)) {
      assertions.push_back(node.origin().empty() ? "unnamed" : node.origin().names().front());
    }
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      for (const Guard& guard : region->guards()) {
        assertions.push_back(fmt::format("{} ({})", guard.reason, guard.condition));
      }
      list_assertions(*region, assertions);
    }
  }
}

}  // namespace

Contract contract_of(const Module& module) {
  const std::span<const Guard> guards = module.graph->guards();
  Contract contract{.inputs = named_types(module.input_names, module.graph->arguments()),
                    .outputs = named_types(module.output_names, module.graph->results()),
                    .frozen_inputs = module.frozen_inputs,
                    .symbols = module.symbols(),
                    .guards = {guards.begin(), guards.end()}};
  for (const Value* input : module.graph->arguments()) {
    contract.roles.push_back(role_of(*input));
  }
  list_assertions(*module.graph, contract.assertions);
  return contract;
}

}  // namespace mxc
