#include "compiler/page/drawing.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace mxc::page {
namespace {

// web/graph.js fills boxes of these sizes.
constexpr Point kNodeSize{.x = 232, .y = 54};
constexpr Point kGroupSize{.x = 264, .y = 62};
constexpr Point kPortSize{.x = 148, .y = 24};
constexpr int kLabelHeight = 14;

constexpr std::size_t kMostPorts = 3;    // Of each kind, on one sheet.
constexpr std::size_t kMostReaders = 6;  // A value that more boxes read is a label on each.
// dot's work is a box for each row that an edge passes. Past the limit for a sheet, the longest
// edges become labels; past that for the graph, sheets get plain rows.
constexpr std::size_t kSheetWork = 400;
constexpr std::size_t kGraphWork = 20'000;

// The entries before a box that it reads, in order. A group's constants are shown inside it.
std::vector<std::size_t> reads_of(const Listing& listing, const Box& box) {
  std::set<std::size_t> reads;
  for (std::size_t index = box.range.first; index < box.range.end; ++index) {
    if (listing[index].node == nullptr) {
      continue;
    }
    for (const Value* operand : listing[index].node->operands()) {
      const std::size_t read = operand != nullptr ? listing.index_of(*operand) : index;
      const bool is_own = box.kind == BoxKind::kNode && index == box.range.first;
      if (read < box.range.first && (is_own || !listing[read].is_constant())) {
        reads.insert(read);
      }
    }
  }
  return {reads.begin(), reads.end()};
}

// The row of each box, if each is as high up as its edges allow. Those are sorted by their ends.
std::vector<std::size_t> rows_of(std::size_t boxes, const std::vector<Edge>& edges) {
  std::vector<std::size_t> rows(boxes);
  for (const auto [from, to] : edges) {
    rows[to] = std::max(rows[to], rows[from] + 1);
  }
  // A box that reads nothing goes down to its first reader.
  std::vector<std::size_t> lowest(boxes, boxes);
  for (const auto [from, to] : edges) {
    lowest[from] = std::min(lowest[from], rows[to] - 1);
  }
  for (std::size_t box = 0; box < boxes; ++box) {
    rows[box] = rows[box] == 0 && lowest[box] < boxes ? lowest[box] : rows[box];
  }
  return rows;
}

// Gives a sheet its ports and labels, and finds its edges.
class Connector {
 public:
  Connector(const Listing& listing, Sheet& sheet) : listing_(&listing), sheet_(&sheet) {
    add_inlets();
    add_reads();
    add_outlets();
    shorten();
  }

  std::size_t work() const { return work_; }

  Skeleton skeleton() const {
    Skeleton skeleton{.edges = edges()};
    for (const Box& box : sheet_->boxes) {
      const bool is_port = box.kind == BoxKind::kInlet || box.kind == BoxKind::kOutlet;
      Point size = box.kind == BoxKind::kNode ? kNodeSize : kGroupSize;
      size.y += box.labels.empty() ? 0 : kLabelHeight;
      skeleton.sizes.push_back(is_port ? kPortSize : size);
    }
    return skeleton;
  }

 private:
  struct Link {
    Edge edge;
    std::vector<std::size_t> entries;
  };

  static Box port(BoxKind kind, std::size_t index) {
    return {.kind = kind, .range = {.first = index, .end = index + 1}};
  }

  std::vector<Edge> edges() const {
    std::vector<Edge> edges(links_.size());
    std::ranges::transform(links_, edges.begin(), &Link::edge);
    return edges;
  }

  // Only the likeliest main inputs get one: floats before others, and the latest first.
  void add_inlets() {
    std::vector<std::size_t> reads =
        reads_of(*listing_, {.kind = BoxKind::kPart, .range = sheet_->range});
    std::ranges::stable_sort(reads, {}, [&](std::size_t index) {
      return is_float((*listing_)[index].values.front()->dtype());
    });
    inlets_ = std::min(kMostPorts, reads.size());
    const std::span chosen = std::span(reads).last(inlets_);
    std::ranges::sort(chosen, std::greater());
    for (const std::size_t index : chosen) {
      sheet_->boxes.insert(sheet_->boxes.begin(), port(BoxKind::kInlet, index));
    }
  }

  // The box that gives this entry's values, if one does.
  std::optional<std::size_t> box_of(std::size_t index) const {
    const std::span boxes = std::span(sheet_->boxes).first(inner_end_);
    const auto found =
        std::ranges::upper_bound(boxes, index, {}, [](const Box& box) { return box.range.end; });
    if (found == boxes.end() || index < found->range.first || (*listing_)[index].is_constant()) {
      return std::nullopt;
    }
    return found - boxes.begin();
  }

  void add_reads() {
    inner_end_ = sheet_->boxes.size();
    std::vector<std::vector<std::size_t>> reads(inner_end_);
    std::map<std::size_t, std::size_t> readers;
    for (std::size_t box = inlets_; box < inner_end_; ++box) {
      reads[box] = reads_of(*listing_, sheet_->boxes[box]);
      for (const std::size_t index : reads[box]) {
        ++readers[index];
      }
    }
    std::set<std::size_t> linked;  // A much-shared value still has an edge to its first reader.
    for (std::size_t box = inlets_; box < inner_end_; ++box) {
      std::map<std::size_t, std::vector<std::size_t>> by_source;
      for (const std::size_t index : reads[box]) {
        const std::optional<std::size_t> source = box_of(index);
        const bool has_edge =
            source && (linked.insert(index).second || readers[index] <= kMostReaders);
        (has_edge ? by_source[*source] : sheet_->boxes[box].labels).push_back(index);
      }
      for (auto& [source, entries] : by_source) {
        links_.push_back({.edge = {.from = source, .to = box}, .entries = std::move(entries)});
      }
    }
  }

  void add_outlets() {
    const auto [first, end] = sheet_->range;
    for (std::size_t index = end;
         index > first && sheet_->boxes.size() < inner_end_ + kMostPorts;) {
      const std::optional<std::size_t> source = box_of(--index);
      if (source && (*listing_)[index].last_user >= end) {
        links_.push_back({.edge = {.from = *source, .to = sheet_->boxes.size()}});
        sheet_->boxes.push_back(port(BoxKind::kOutlet, index));
      }
    }
  }

  // Turns the longest edges into labels, until dot's work is within its limit.
  void shorten() {
    const std::vector<std::size_t> rows = rows_of(sheet_->boxes.size(), edges());
    const auto length = [&](const Link& link) { return rows[link.edge.to] - rows[link.edge.from]; };
    std::ranges::stable_sort(links_, {}, length);
    work_ = 0;
    std::size_t kept = 0;
    for (; kept < links_.size() && work_ + length(links_[kept]) <= kSheetWork; ++kept) {
      work_ += length(links_[kept]);
    }
    for (const Link& link : std::span(links_).subspan(kept)) {
      std::ranges::copy(link.entries, std::back_inserter(sheet_->boxes[link.edge.to].labels));
    }
    links_.resize(kept);
    std::ranges::stable_sort(links_, {}, [](const Link& link) { return link.edge.to; });
    work_ += sheet_->boxes.size();
  }

  const Listing* listing_;
  Sheet* sheet_;
  std::size_t inlets_ = 0;
  std::size_t inner_end_ = 0;  // Where the outlets start.
  std::vector<Link> links_;    // Sorted by their ends.
  std::size_t work_ = 0;
};

Placement place_in_rows(const Skeleton& skeleton) {
  constexpr Point kCell{.x = kGroupSize.x + kColumnGap, .y = kGroupSize.y + kLabelHeight + kRowGap};
  Placement placement;
  std::map<std::size_t, int> filled;
  for (const std::size_t row : rows_of(skeleton.sizes.size(), skeleton.edges)) {
    placement.centres.push_back(
        {.x = filled[row]++ * kCell.x, .y = static_cast<int>(row) * kCell.y});
  }
  for (const auto [from, to] : skeleton.edges) {
    Point start = placement.centres[from];
    Point end = placement.centres[to];
    start.y += skeleton.sizes[from].y / 2;
    end.y -= skeleton.sizes[to].y / 2;
    // An edge that passes a row bends, so that it does not hide behind a column of boxes.
    const int bend = end.y - start.y > kCell.y ? kCell.x * 3 / 4 : 0;
    placement.curves.push_back({start,
                                {.x = start.x + bend, .y = start.y + (kRowGap / 2)},
                                {.x = end.x + bend, .y = end.y - (kRowGap / 2)},
                                end});
  }
  return placement;
}

}  // namespace

Drawing draw(const Listing& listing) {
  Drawing drawing{.sheets = fold(listing)};
  std::map<Skeleton, std::size_t> known;
  std::size_t work = 0;
  for (Sheet& sheet : drawing.sheets) {
    const Connector connector(listing, sheet);
    const auto [entry, is_new] = known.emplace(connector.skeleton(), drawing.layouts.size());
    const auto& [skeleton, layout] = *entry;
    drawing.layout_of_sheet.push_back(layout);
    if (is_new) {
      work += connector.work();
      std::optional<Placement> placed =
          work <= kGraphWork ? place_with_dot(skeleton) : std::nullopt;
      drawing.plain_layouts += placed ? 0 : 1;
      drawing.layouts.push_back(
          {.skeleton = skeleton,
           .placement = placed ? std::move(*placed) : place_in_rows(skeleton)});
    }
  }
  return drawing;
}

}  // namespace mxc::page
