#include "compiler/page/folding.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

#include "compiler/page/repeats.h"
#include "ir/ops/control.h"

namespace mxc::page {
namespace {

// dot's time grows faster than the square of this.
constexpr std::size_t kMostBoxes = 100;
// Up to this many nodes are all shown, whatever they repeat.
constexpr std::size_t kFewNodes = 12;
// A sheet with more boxes than this shows only its repeats and control flow at first.
constexpr std::size_t kOverviewBoxes = 16;
constexpr std::size_t kSmallestPart = 4;
constexpr std::size_t kNameLevels = 4;

// A box whose sheets are still to be made.
struct Draft {
  Box box;
  std::vector<std::vector<std::size_t>> runs;  // Of a repeat.
  std::vector<Draft> members;                  // Of a part.
};
using Drafts = std::vector<Draft>;

class Folder {
 public:
  explicit Folder(const Listing& listing) : listing_(&listing) {}

  std::vector<Sheet> run() {
    add_region({.end = listing_->entries().size()});
    for (std::size_t index = 0; !pending_.empty(); ++index) {
      Drafts drafts = std::move(pending_.front());
      pending_.pop_front();
      for (Draft& draft : drafts) {
        add_sheets(draft);
        sheets_[index].boxes.push_back(std::move(draft.box));
      }
    }
    return std::move(sheets_);
  }

 private:
  Range range_of(Run run) const {
    return {.first = run.front(), .end = (*listing_)[run.back()].end};
  }

  std::size_t add_sheet(Range range, Drafts drafts) {
    while (drafts.size() > kMostBoxes) {
      drafts = split(std::move(drafts));
    }
    sheets_.push_back({.range = range});
    pending_.push_back(std::move(drafts));
    return sheets_.size() - 1;
  }

  std::size_t add_region(Range range) {
    std::vector<std::size_t> run;
    for (std::size_t index = range.first; index < range.end; index = (*listing_)[index].end) {
      if (!(*listing_)[index].is_constant()) {
        run.push_back(index);
      }
    }
    return add_sheet(range, fold_run(run, run.size() > kFewNodes));
  }

  void add_sheets(Draft& draft) {
    Box& box = draft.box;
    if (box.kind == BoxKind::kNode) {
      for (const Range region : (*listing_)[box.range.first].regions) {
        box.sheets.push_back(add_region(region));
      }
    } else if (box.kind == BoxKind::kPart) {
      box.sheets.push_back(add_sheet(box.range, std::move(draft.members)));
    }
    for (const Run run : draft.runs) {
      box.sheets.push_back(add_sheet(range_of(run), fold_run(run, run.size() > kMostBoxes)));
    }
  }

  Drafts fold_run(Run run, bool finds_repeats) const {
    Drafts drafts;
    collect(run, finds_repeats ? 0 : kNameLevels + 1, drafts);
    return drafts.size() > kOverviewBoxes ? overview(std::move(drafts)) : drafts;
  }

  // Names are tried first, level by level, and structure on what they leave.
  void collect(Run run, std::size_t level, Drafts& drafts) const {
    if (level > kNameLevels) {
      for (const std::size_t index : run) {
        drafts.push_back({.box = {.range = {.first = index, .end = (*listing_)[index].end}}});
      }
      return;
    }
    std::size_t done = 0;
    for (const Repeat& repeat : level < kNameLevels ? find_named_repeats(*listing_, run, level)
                                                    : find_equal_repeats(*listing_, run)) {
      collect(run.subspan(done, repeat.first() - done), level + 1, drafts);
      Draft draft{.box = {.kind = BoxKind::kRepeat,
                          .range = range_of(run.first(repeat.end()).subspan(repeat.first())),
                          .stem = repeat.stem,
                          .first_number = repeat.first_number}};
      for (std::size_t i = 0; i < repeat.count(); ++i) {
        const Run instance = run.first(repeat.bounds[i + 1]).subspan(repeat.bounds[i]);
        draft.runs.emplace_back(instance.begin(), instance.end());
      }
      drafts.push_back(std::move(draft));
      done = repeat.end();
    }
    collect(run.subspan(done), level + 1, drafts);
  }

  static Draft part_of(std::span<Draft> members) {
    return {
        .box = {.kind = BoxKind::kPart,
                .range = {.first = members.front().box.range.first,
                          .end = members.back().box.range.end}},
        .members = Drafts(std::move_iterator(members.begin()), std::move_iterator(members.end()))};
  }

  // Folds the nodes between repeats and control flow, which are what a reader looks for first.
  Drafts overview(Drafts drafts) const {
    const auto is_landmark = [&](const Draft& draft) {
      const auto [first, end] = draft.box.range;
      const Node* node = (*listing_)[first].node;
      return draft.box.kind == BoxKind::kRepeat || node == nullptr || node->is(ops::kYield) ||
             (end - first > kFewNodes && !ops::is_fusion(node->op()));
    };
    const auto is_large_landmark = [&](const Draft& draft) {
      return is_landmark(draft) && draft.box.range.end - draft.box.range.first > kFewNodes;
    };
    if (std::ranges::none_of(drafts, is_large_landmark)) {
      return drafts;
    }
    Drafts shown;
    for (auto at = drafts.begin(); at != drafts.end();) {
      const auto landmark = std::find_if(at, drafts.end(), is_landmark);
      if (std::cmp_less(landmark - at, kSmallestPart)) {
        shown.push_back(std::move(*at++));
      } else {
        shown.push_back(part_of({at, landmark}));
        at = landmark;
      }
    }
    return shown;
  }

  // Into parts that are at least half full, parted where the fewest values pass.
  Drafts split(Drafts drafts) const {
    std::vector<std::size_t> run;
    for (const Draft& draft : drafts) {
      run.push_back(draft.box.range.first);
    }
    const std::vector<std::size_t> widths = cut_widths(*listing_, run);
    Drafts parts;
    for (std::size_t first = 0, end = 0; first < drafts.size(); first = end) {
      end = drafts.size();
      if (end - first > kMostBoxes) {
        const std::span choices =
            std::span(widths).subspan(first + (kMostBoxes / 2), kMostBoxes / 4);
        end = first + (kMostBoxes / 2) + (std::ranges::min_element(choices) - choices.begin());
      }
      parts.push_back(part_of(std::span(drafts).subspan(first, end - first)));
    }
    return parts;
  }

  const Listing* listing_;
  std::vector<Sheet> sheets_;
  std::deque<Drafts> pending_;  // For the sheets that have no boxes yet.
};

}  // namespace

std::vector<Sheet> fold(const Listing& listing) { return Folder(listing).run(); }

}  // namespace mxc::page
