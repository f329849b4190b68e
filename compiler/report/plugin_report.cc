#include "compiler/report/plugin_report.h"

#include <algorithm>

#include "ir/support/error.h"

namespace mxc {

std::string use_text(const PluginUse& use) {
  const std::string nodes = fmt::format("{} (version {}): {} node{}", use.op, use.version,
                                        use.nodes, use.nodes == 1 ? "" : "s");
  if (use.declined.empty()) {
    return nodes + " on its kernel";
  }
  return fmt::format("{} without a kernel{}: {}", nodes,
                     use.first_node.empty() ? "" : ", first " + quote(use.first_node),
                     use.declined);
}

std::vector<std::string> plugin_lines(const PluginUses& uses) {
  std::vector<std::string> lines(uses.size());
  std::ranges::transform(uses, lines.begin(), use_text);
  return lines;
}

}  // namespace mxc
