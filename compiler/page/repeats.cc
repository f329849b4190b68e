#include "compiler/page/repeats.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "ir/support/names.h"

namespace mxc::page {
namespace {

// A layer goes on after this many nodes that lack its number, such as those that a pass made.
constexpr std::size_t kMostStrays = 8;
constexpr std::size_t kLongestPeriod = 1024;
// Fewer nodes than this are easier to read than a box that stands for them.
constexpr std::size_t kFewestHidden = 8;

struct Numbered {
  bool operator==(const Numbered&) const = default;

  std::string_view stem;
  std::size_t number = 0;
};

// Only a number that ends a part of a path counts; that in "Add_3" tells nodes apart, not layers.
std::optional<Numbered> number_in(const Entry& entry, std::size_t level) {
  if (entry.node == nullptr || entry.node->origin().empty()) {
    return std::nullopt;
  }
  const std::string_view name = entry.node->origin().names().front();
  for (std::size_t at = 1; at < name.size(); ++at) {
    if (!is_digit(name[at]) || is_digit(name[at - 1])) {
      continue;
    }
    const std::string_view rest = name.substr(at);
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    const bool ends_part =
        error == std::errc() && end != rest.end() && (*end == '.' || *end == '/');
    if (ends_part && level-- == 0) {
      return Numbered{.stem = name.substr(0, at), .number = number};
    }
  }
  return std::nullopt;
}

std::string_view op_of(const Entry& entry) {
  return entry.node != nullptr ? entry.node->op().name : "";
}

// Whether at least half of the longer run's ops have a partner in the other.
bool are_alike(const Listing& listing, Run a, Run b) {
  std::unordered_map<std::string_view, std::int64_t> unmatched;
  for (const std::size_t index : a) {
    ++unmatched[op_of(listing[index])];
  }
  const auto matched = std::ranges::count_if(
      b, [&](std::size_t index) { return unmatched[op_of(listing[index])]-- > 0; });
  return 2 * matched >= std::max(std::ssize(a), std::ssize(b));
}

// The stretches of the run that belong to one numbered layer each.
std::vector<std::pair<Numbered, Range>> numbered_stretches(const Listing& listing, Run run,
                                                           std::size_t level) {
  std::vector<std::optional<Numbered>> numbers;
  for (const std::size_t index : run) {
    numbers.push_back(number_in(listing[index], level));
  }
  std::vector<std::pair<Numbered, Range>> stretches;
  for (std::size_t first = 0, end = 0; first < run.size(); first = end) {
    end = first + 1;
    if (const std::optional<Numbered>& number = numbers[first]) {
      for (std::size_t at = end; at < run.size() && at <= end + kMostStrays; ++at) {
        end = numbers[at] == number ? at + 1 : end;
      }
      stretches.emplace_back(*number, Range{.first = first, .end = end});
    }
  }
  return stretches;
}

// Equal for nodes with the same op and result types.
std::vector<std::size_t> kinds_of(const Listing& listing, Run run) {
  std::unordered_map<std::string, std::size_t> known;
  std::vector<std::size_t> kinds;
  for (const std::size_t index : run) {
    std::string kind(op_of(listing[index]));
    for (const Value* value : listing[index].values) {
      kind += format_as(value->type());
    }
    if (listing[index].node == nullptr) {
      kind += listing[index].name;  // Arguments are no layers.
    }
    kinds.push_back(known.emplace(std::move(kind), known.size()).first->second);
  }
  return kinds;
}

// The places that say something about repetition. A few nodes in a row that are each the only one
// of their kind do not: a first layer may prepare a mask for all.
std::vector<std::size_t> telling_places(const std::vector<std::size_t>& kinds) {
  std::vector<std::size_t> counts(kinds.size());
  for (const std::size_t kind : kinds) {
    ++counts[kind];
  }
  std::vector<std::size_t> places;
  for (std::size_t at = 0, strays = 0; at < kinds.size(); ++at) {
    strays = counts[kinds[at]] == 1 ? strays + 1 : 0;
    if (strays == 0 || strays > kMostStrays) {
      places.push_back(at);
    }
  }
  return places;
}

// A stretch in which each node is of the same kind as the one `period` places on.
struct Periodic {
  std::size_t count() const { return (range.end - range.first) / period; }
  std::size_t hidden() const { return (count() - 1) * period; }

  Range range;
  std::size_t period = 0;
};

// Two instances in a row cover a multiple of the period, so only those places are tried.
std::vector<Periodic> periodic_stretches(const std::vector<std::size_t>& kinds) {
  std::vector<Periodic> stretches;
  for (std::size_t period = 1; period <= std::min(kLongestPeriod, kinds.size() / 2); ++period) {
    const auto recurs = [&](std::size_t at) {
      return at + period < kinds.size() && kinds[at] == kinds[at + period];
    };
    for (std::size_t at = 0; at + period < kinds.size(); at += period) {
      std::size_t first = at;
      std::size_t end = at;
      for (; first > 0 && recurs(first - 1); --first) {
      }
      for (; recurs(end); ++end) {
      }
      const Periodic stretch{.range = {.first = first, .end = end + period}, .period = period};
      if (stretch.hidden() >= kFewestHidden) {
        stretches.push_back(stretch);
      }
      at = end - (end % period);
    }
  }
  return stretches;
}

// Where the stretch leaves a choice, instances are parted where the fewest values pass.
Repeat cut_into_instances(const Periodic& stretch, const std::vector<std::size_t>& widths) {
  const auto [range, period] = stretch;
  std::size_t first = range.first;
  for (std::size_t at = first; at + (stretch.count() * period) <= range.end; ++at) {
    first = widths[at + period] <= widths[first + period] ? at : first;
  }
  Repeat repeat;
  for (std::size_t i = 0; i <= stretch.count(); ++i) {
    repeat.bounds.push_back(first + (i * period));
  }
  return repeat;
}

}  // namespace

std::vector<Repeat> find_named_repeats(const Listing& listing, Run run, std::size_t level) {
  const auto part = [&](std::size_t first, std::size_t end) {
    return run.subspan(first, end - first);
  };
  std::vector<Repeat> repeats;
  for (const auto& [numbered, range] : numbered_stretches(listing, run, level)) {
    Repeat* open = repeats.empty() ? nullptr : &repeats.back();
    if (open != nullptr && open->stem == numbered.stem &&
        open->first_number + open->count() == numbered.number &&
        range.first <= open->end() + kMostStrays &&
        are_alike(listing, part(open->bounds[open->count() - 1], open->end()),
                  part(open->end(), range.end))) {
      open->bounds.push_back(range.end);
    } else {
      repeats.push_back({.bounds = {range.first, range.end},
                         .stem = std::string(numbered.stem),
                         .first_number = numbered.number});
    }
  }
  std::erase_if(repeats, [](const Repeat& repeat) {
    return repeat.count() < 2 || repeat.end() - repeat.first() < kFewestHidden;
  });
  return repeats;
}

std::vector<Repeat> find_equal_repeats(const Listing& listing, Run run) {
  const std::vector<std::size_t> kinds = kinds_of(listing, run);
  const std::vector<std::size_t> places = telling_places(kinds);
  const auto at_places = [&](const std::vector<std::size_t>& all) {
    std::vector<std::size_t> some(places.size());
    std::ranges::transform(places, some.begin(), [&](std::size_t at) { return all[at]; });
    return some;
  };
  std::vector<Periodic> stretches = periodic_stretches(at_places(kinds));
  std::ranges::stable_sort(stretches, std::greater(), &Periodic::hidden);
  std::vector<std::size_t> widths = at_places(cut_widths(listing, run));
  widths.push_back(0);
  std::map<std::size_t, Repeat> by_end;
  for (Periodic stretch : stretches) {
    // It keeps what lies between the repeats that were taken before.
    Range& range = stretch.range;
    auto next = by_end.upper_bound(range.first);
    for (; next != by_end.end() && next->second.first() <= range.first; ++next) {
      range.first = next->first;
    }
    range.end = next != by_end.end() ? std::min(range.end, next->second.first()) : range.end;
    if (range.first + stretch.period < range.end && stretch.hidden() >= kFewestHidden) {
      const Repeat repeat = cut_into_instances(stretch, widths);
      by_end.emplace(repeat.end(), repeat);
    }
  }
  std::vector<Repeat> repeats;
  repeats.reserve(by_end.size());
  for (auto& [end, repeat] : by_end) {
    repeat.bounds.pop_back();
    for (std::size_t& bound : repeat.bounds) {
      bound = places[bound];
    }
    repeat.bounds.push_back(places[end - 1] + 1);
    repeats.push_back(std::move(repeat));
  }
  return repeats;
}

std::vector<std::size_t> cut_widths(const Listing& listing, Run run) {
  std::vector<std::size_t> ending(run.size() + 1);
  std::vector<std::size_t> widths(run.size() + 1);
  for (std::size_t at = 0; at < run.size(); ++at) {
    const std::size_t last_user = std::max(listing[run[at]].last_user, run[at]);
    const bool outlives = last_user >= listing[run.back()].end;
    ++ending[outlives ? run.size() : std::ranges::upper_bound(run, last_user) - run.begin() - 1];
    widths[at + 1] = widths[at] + 1 - ending[at];
  }
  return widths;
}

}  // namespace mxc::page
