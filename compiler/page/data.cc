#include "compiler/page/data.h"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <unordered_map>

#include "compiler/page/drawing.h"
#include "compiler/report/json_parts.h"
#include "ir/ops/control.h"

namespace mxc::page {
namespace {

constexpr std::int64_t kMostElements = 16;  // A larger constant shows only its type.

// What `quote` gives, but without the quotes, and with those in the text left as they are.
std::string printable(std::string_view text) {
  const std::string quoted = quote(text);
  std::string shown;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    i += quoted[i] == '\\' && quoted[i + 1] != 'x' ? 1 : 0;
    shown += quoted[i];
  }
  return shown;
}

std::string elements_text(const Constant& constant) {
  if (constant.size() > kMostElements) {
    return "";
  }
  const Tensor tensor = constant.load();
  const std::string elements =
      is_float(tensor.dtype()) ? fmt::format("{:.7g}", fmt::join(tensor.values<double>(), ", "))
                               : visit_wide(tensor.dtype(), [&]<typename T>() {
                                   return fmt::format("{}", fmt::join(tensor.values<T>(), ", "));
                                 });
  return tensor.rank() == 0 ? elements : fmt::format("[{}]", elements);
}

std::string attribute_text(const NamedAttribute& attribute) {
  const auto text = [&]<typename T>(const T& held) -> std::string {
    if constexpr (std::is_same_v<T, Choice>) {
      return std::string(attribute.key->words[held.index]);
    } else if constexpr (std::is_same_v<T, Constant>) {
      return elements_text(held);
    } else if constexpr (std::is_same_v<T, Shape>) {
      return fmt::format("[{}]", fmt::format("{}", fmt::join(held, ", ")));
    } else {
      return fmt::format("{}", held);
    }
  };
  return std::visit(text, attribute.value);
}

Json points_json(const std::vector<Point>& points) {
  Json json = Json::array();
  for (const auto [x, y] : points) {
    json.push_back(x);
    json.push_back(y);
  }
  return json;
}

Json layout_json(const Drawing::Layout& layout) {
  const auto edge_json = [](const Edge& edge) { return Json::array({edge.from, edge.to}); };
  return {{"sizes", points_json(layout.skeleton.sizes)},
          {"centres", points_json(layout.placement.centres)},
          {"edges", array_of(layout.skeleton.edges, edge_json)},
          {"curves", array_of(layout.placement.curves, points_json)}};
}

// JSON has no infinity.
Json error_json(double error) { return std::isfinite(error) ? Json(error) : Json("Infinity"); }

// Each text is written once, and is known by its place in "texts".
class Writer {
 public:
  Json write(const Contents& contents) {
    const Listing after(*contents.after);
    const auto& [time, error, memory] = *contents.figures;
    Json json = {{"title", printable(contents.title)},
                 {"compilation", contents.compilation},
                 {"notes",
                  {{"time", printable(time.note)},
                   {"error", printable(error.note)},
                   {"memory", printable(memory.note)}}}};
    json["before"] = contents.before != nullptr ? graph_json(Listing(*contents.before)) : Json();
    json["after"] = graph_json(after);
    json["time"] = time.value ? time_json(*time.value, after) : Json();
    json["error"] = error.value ? errors_json(*error.value, after) : Json();
    json["memory"] = memory.value ? memory_json(*memory.value, after) : Json();
    json["texts"] = std::move(texts_);
    return json;
  }

 private:
  std::size_t text(std::string_view raw) {
    const auto [entry, is_new] = places_.emplace(raw, texts_.size());
    if (is_new) {
      texts_.push_back(printable(raw));
    }
    return entry->second;
  }

  Json texts(std::span<const std::string> raw) {
    return array_of(raw, [&](const std::string& it) { return text(it); });
  }

  Json attributes_json(const Node& node) {
    Json json = Json::array();
    for (std::size_t i = 0; i < node.attributes().size(); ++i) {
      const NamedAttribute& attribute = node.attributes()[i];
      if (!node.op().attributes[i].optional || !identical(attribute.value, attribute.key->zero())) {
        json.push_back(Json::array({text(attribute.key->name), text(attribute_text(attribute))}));
      }
    }
    return json;
  }

  // [op, name, types, sources, operands, attributes, end, whether it is a fusion]
  Json entry_json(const Listing& listing, const Entry& entry) {
    const Module& module = listing.module();
    Json types =
        array_of(entry.values, [&](const Value* it) { return text(format_as(it->type())); });
    if (entry.node == nullptr) {
      const bool is_input = &entry.values.front()->graph() == module.graph.get();
      return Json::array({text(is_input ? "input" : "argument"), text(entry.name), std::move(types),
                          Json::array(), Json::array(), Json::array(), entry.end, 0});
    }
    const Node& node = *entry.node;
    const bool is_output = &node == module.graph->last();
    const auto operand_json = [&](const Value* operand) {
      return operand != nullptr ? Json(listing.index_of(*operand)) : Json();
    };
    return Json::array(
        {text(is_output ? "output" : node.op().name),
         text(is_output ? fmt::format("{}", fmt::join(module.output_names, ", ")) : entry.name),
         std::move(types), texts(node.origin().names()), array_of(node.operands(), operand_json),
         attributes_json(node), entry.end, ops::is_fusion(node.op()) ? 1 : 0});
  }

  // [kind, first, end, labels, sheets, stem, first number]
  Json box_json(const Box& box) {
    return Json::array({static_cast<int>(box.kind), box.range.first, box.range.end, box.labels,
                        box.sheets, text(box.stem), box.first_number});
  }

  Json graph_json(const Listing& listing) {
    const Drawing drawing = draw(listing);
    Json sheets = Json::array();
    for (const Sheet& sheet : drawing.sheets) {
      sheets.push_back(
          Json::array({sheet.range.first, sheet.range.end, drawing.layout_of_sheet[sheets.size()],
                       array_of(sheet.boxes, [&](const Box& box) { return box_json(box); })}));
    }
    Json json = {{"plain_layouts", drawing.plain_layouts}};
    json["sheets"] = std::move(sheets);
    json["layouts"] = array_of(drawing.layouts, layout_json);
    json["entries"] =
        array_of(listing.entries(), [&](const Entry& it) { return entry_json(listing, it); });
    return json;
  }

  // The rows of the nodes that have a figure, in the listing's order.
  template <typename Figures, typename Row>
  static Json rows_json(const Figures& figures, const Listing& listing, const Row& row) {
    Json rows = Json::array();
    for (std::size_t index = 0; index < listing.entries().size(); ++index) {
      if (const auto found = figures.find(listing[index].node); found != figures.end()) {
        rows.push_back(row(index, found->second));
      }
    }
    return rows;
  }

  static Json time_json(const NodeCosts& costs, const Listing& listing) {
    return rows_json(costs, listing, [](std::size_t index, const NodeCost& cost) {
      return Json::array(
          {index, cost.milliseconds, cost.launches, cost.work.flops, cost.work.bytes});
    });
  }

  static Json errors_json(const NodeErrors& errors, const Listing& listing) {
    return rows_json(errors, listing, [](std::size_t index, const NodeError& error) {
      return Json::array(
          {index, error_json(error.rel_l2), error_json(error.own), error_json(error.max_abs)});
    });
  }

  Json memory_json(const MemoryMap& map, const Listing& listing) {
    const auto node_json = [&](const Node* node) {
      return node != nullptr ? Json(listing.index_of(*node)) : Json();
    };
    const auto step_json = [&](const MemoryMap::Step& step) {
      return Json::array({text(step.kernel), node_json(step.node)});
    };
    const auto block_json = [&](const MemoryMap::Block& block) {
      return Json::array({block.offset, block.bytes, block.lifetime.first, block.lifetime.last,
                          text(block.type), node_json(block.node)});
    };
    const auto arena_json = [&](const MemoryMap::Arena& arena) -> Json {
      return {{"bytes", arena.bytes}, {"blocks", array_of(arena.blocks, block_json)}};
    };
    return {{"steps", array_of(map.steps, step_json)},
            {"arenas", array_of(map.arenas, arena_json)}};
  }

  Json texts_ = Json::array();
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace

std::string data_of(const Contents& contents) {
  return Writer().write(contents).dump(-1, ' ', true);
}

}  // namespace mxc::page
