#include "compiler/blame/site.h"

#include <ranges>
#include <utility>

#include "compiler/specialization.h"

namespace mxc {
namespace {

// Counts values as the printer does.
void name_nodes(Graph& graph, std::size_t& values) {
  for (Node& node : graph) {
    if (node.origin().empty() && !node.operands().empty() && !node.results().empty()) {
      node.merge_origin(Origin(fmt::format("%{}", values)));
    }
    values += node.results().size();
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      values += region->arguments().size();
      name_nodes(*region, values);
    }
  }
}

}  // namespace

Site site_of(RewriteLog::Nodes nodes) {
  if (nodes.empty()) {
    return {};
  }
  Origin all;
  for (const Node* node : std::views::reverse(nodes)) {
    all.merge(node->origin());
  }
  const Node& root = *nodes.front();
  const Origin& own = root.origin().empty() ? all : root.origin();
  return {.op = std::string(root.op().name),
          .node = own.empty() ? "" : own.names().front(),
          .nodes = {all.names().begin(), all.names().end()}};
}

std::string format_as(const Site& site) {
  if (site.op.empty()) {
    return "the whole graph";
  }
  return site.node.empty() ? site.op : fmt::format("{} {}", site.op, quote(site.node));
}

Source load_source_to_follow(const std::filesystem::path& path, const CompileOptions& options,
                             const std::filesystem::path& inputs, const Observer& observer) {
  Source source = load_source(path, options, observer);
  require(source.format != ModelFormat::kCompiled,
          "{} is compiled already, and keeps no record of its rewrites; give its source model",
          quote(path.string()));
  source = specialize_if_needed(std::move(source), inputs, observer);
  std::size_t values = 0;
  name_nodes(*source.module.graph, values);
  return source;
}

}  // namespace mxc
