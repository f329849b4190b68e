#include "compiler/page/dot.h"

#ifdef MXC_GRAPHVIZ

#include <gvc.h>

#include <array>
#include <cmath>
#include <memory>
#include <mutex>
#include <span>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): Graphviz's own.
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace mxc::page {
namespace {

constexpr double kPixelsPerInch = 72;

std::string inches(int pixels) { return std::to_string(pixels / kPixelsPerInch); }

// dot is its one plug-in. It loads no others, and reads no configuration.
GVC_t* context() {
  static std::array<lt_symlist_t, 2> plugins = {
      {{.name = "gvplugin_dot_layout_LTX_library", .address = &gvplugin_dot_layout_LTX_library}}};
  static GVC_t* gvc = gvContextPlugins(plugins.data(), 0);
  return gvc;
}

Agsym_t* set_default(Agraph_t* graph, int kind, std::string name, const std::string& value) {
  return agattr(graph, kind, name.data(), value.c_str());
}

}  // namespace

bool has_dot() { return true; }

std::optional<Placement> place_with_dot(const Skeleton& skeleton) {
  static std::mutex mutex;  // Graphviz has global state.
  const std::scoped_lock lock(mutex);
  GVC_t* gvc = context();
  agseterr(AGMAX);  // Keeps its warnings off standard error.
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> owner(agopen(nullptr, Agdirected, nullptr),
                                                            agclose);
  Agraph_t* graph = owner.get();
  set_default(graph, AGRAPH, "ranksep", inches(kRowGap));
  set_default(graph, AGRAPH, "nodesep", inches(kColumnGap));
  set_default(graph, AGRAPH, "nslimit", "4");  // Bounds the iterations, for each box.
  set_default(graph, AGNODE, "shape", "box");
  set_default(graph, AGNODE, "label", "");
  set_default(graph, AGNODE, "fixedsize", "true");
  set_default(graph, AGEDGE, "dir", "none");
  Agsym_t* width = set_default(graph, AGNODE, "width", "1");
  Agsym_t* height = set_default(graph, AGNODE, "height", "1");

  std::vector<Agnode_t*> nodes;
  for (const Point& size : skeleton.sizes) {
    nodes.push_back(agnode(graph, std::to_string(nodes.size()).data(), 1));
    agxset(nodes.back(), width, inches(size.x).c_str());
    agxset(nodes.back(), height, inches(size.y).c_str());
  }
  std::vector<Agedge_t*> edges;
  edges.reserve(skeleton.edges.size());
  for (const auto [from, to] : skeleton.edges) {
    edges.push_back(agedge(graph, nodes[from], nodes[to], nullptr, 1));
  }

  bool complete = gvLayout(gvc, graph, "dot") == 0;
  const auto point = [&](const pointf& it) {
    return Point{.x = static_cast<int>(std::lround(it.x)),
                 .y = static_cast<int>(std::lround(GD_bb(graph).UR.y - it.y))};
  };
  Placement placement;
  for (std::size_t i = 0; complete && i < nodes.size(); ++i) {
    placement.centres.push_back(point(ND_coord(nodes[i])));
  }
  for (std::size_t i = 0; complete && i < edges.size(); ++i) {
    const splines* curve = ED_spl(edges[i]);
    complete = curve != nullptr && curve->size == 1;
    placement.curves.emplace_back();
    for (const pointf& it :
         complete ? std::span(curve->list->list, curve->list->size) : std::span<pointf>()) {
      placement.curves.back().push_back(point(it));
    }
  }
  gvFreeLayout(gvc, graph);
  return complete ? std::optional(std::move(placement)) : std::nullopt;
}

}  // namespace mxc::page

#else

namespace mxc::page {

bool has_dot() { return false; }

std::optional<Placement> place_with_dot(const Skeleton& /*skeleton*/) { return std::nullopt; }

}  // namespace mxc::page

#endif
