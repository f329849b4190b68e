// What the reports of `compile` and `inspect` say of plug-ins.
#pragma once

#include <string>
#include <vector>

#include "plugin/usage.h"

namespace mxc {

// As in `mine.add-norm (version 1.0): 2 nodes without a kernel, first "/add": it needs f32`.
std::string use_text(const PluginUse& use);
std::vector<std::string> plugin_lines(const PluginUses& uses);

}  // namespace mxc
