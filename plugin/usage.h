// What a model's nodes get from plug-ins.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mxc {

// The nodes of one op that its kernel runs, or that it leaves for one reason.
struct PluginUse {
  std::string plugin;
  std::string version;
  std::string op;  // With the plug-in's name.
  std::int64_t nodes = 0;
  std::string first_node;
  std::string declined;  // Why they run as the op's body, decomposition or evaluator, if they do.
};
using PluginUses = std::vector<PluginUse>;

}  // namespace mxc
