// How a manifest records the plug-ins that a graph needs. It never holds a path.
//
//   plugin.NAME.version   1.0
//   plugin.NAME.ops       those that the graph uses, with commas between them, if any
//   plugin.NAME.kernels   those of them that had a kernel for the manifest's target, if any
#pragma once

#include <string>
#include <vector>

#include "ir/ops/op_set.h"
#include "runtime/file/model_file.h"

namespace mxc {

Manifest with_plugins(Manifest manifest, const Graph& graph);
// For a file whose graph is made when it runs, and may then use any part of the plug-in.
void record_whole_plugin(const ops::OpSet& set, Manifest& manifest);

// Returns the files of those plug-ins. Raises an Error unless each is loaded, with that version,
// those ops and those kernels.
std::vector<std::string> require_plugins(const Manifest& manifest);

}  // namespace mxc
