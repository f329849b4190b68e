// What several JSON reports have in common.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "compiler/check/comparison.h"
#include "compiler/contract.h"
#include "passes/rewrite/log.h"
#include "plugin/usage.h"

namespace mxc {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json);

template <typename Items, typename Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

Json named_type_json(const NamedType& item);
Json ranges_json(const SymbolRanges& symbols);
Json contract_json(const Contract& contract);
Json verdict_json(const Comparison& comparison);
Json comparison_json(const Comparison& comparison);
Json plugin_use_json(const PluginUse& use);
Json refusal_json(const RewriteLog::Refusal& refusal);

}  // namespace mxc
