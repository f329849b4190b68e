// Places in a graph, in the source model's names.
#pragma once

#include <string>
#include <vector>

#include "compiler/source.h"
#include "passes/rewrite/log.h"

namespace mxc {

// Where a rewrite was made, or might have been. It outlives the nodes.
struct Site {
  std::string op;                  // The root's.
  std::string node;                // The root's first name; empty for the whole graph.
  std::vector<std::string> nodes;  // The source nodes that all of its nodes stand for.
};

Site site_of(RewriteLog::Nodes nodes);

// As in `mul "/act/Mul_1"`.
std::string format_as(const Site& site);

// Opens a model whose rewrites are to be followed, so an .mxc is an Error. A node without a name
// gets that of its result, as `mxc-opt` prints it. `inputs` is for a model that is an outline.
Source load_source_to_follow(const std::filesystem::path& path, const CompileOptions& options,
                             const std::filesystem::path& inputs, const Observer& observer);

}  // namespace mxc
