// A loaded plug-in. It never changes, and lasts as long as the process.
#pragma once

#include <mxc/plugin.h>

#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/ops/op_set.h"

namespace mxc::host {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kCuda = "cuda";

struct Plugin;

// A new op, or one that holds the body of a fusion. The base points into the other members.
struct PluginOp : Op {
  const Plugin* plugin = nullptr;
  std::size_t number = 0;                          // Its place in the plug-in.
  mxc_op definition{};                             // Empty for a fusion.
  std::map<std::string_view, mxc_kernel> kernels;  // By target.

  std::string full_name;
  std::deque<AttributeInfo> keys;
  std::vector<AttributeSpec> specs;
};

struct Plugin {
  // The op for the fusions of the rule with this name; null if there is no kernel for them.
  const Op* fusion_op(std::string_view rule) const;

  ops::OpSet set;
  std::deque<PluginOp> ops;
  std::vector<mxc_pass> passes;
  std::optional<std::string_view> rules;
};

// Null for an op of mxc's own.
inline const PluginOp* plugin_op(const Op& op) {
  return ops::op_set_of(op) != nullptr ? static_cast<const PluginOp*>(&op) : nullptr;
}

// Checks what an entry point gave, and makes the ops. `file` is for messages.
std::unique_ptr<const Plugin> read_plugin(const mxc_plugin* given, std::string file);

// Runs the library's code, and makes its ops known by name. The path is not searched for. A file
// that is loaded already gives the same plug-in again.
const Plugin& load_plugin(const std::filesystem::path& path);

}  // namespace mxc::host
