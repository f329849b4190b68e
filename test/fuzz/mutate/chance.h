// The random choices that mutators make.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "ir/support/random.h"

namespace mxc::fuzz {

class Chance {
 public:
  // Changes bytes with no regard to their structure.
  using Scrambler = std::function<void(std::string&)>;

  // Without a scrambler, a simple one of its own serves.
  explicit Chance(std::uint64_t seed, Scrambler scrambler = {});

  // Uniform in [0, count). The count is positive.
  std::size_t below(std::size_t count) { return random_.bits() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <typename Range>
  decltype(auto) pick(Range&& range) {
    return std::forward<Range>(range)[below(std::size(range))];
  }

  // A neighbour of `old`, a small number, or one at the edge of a type.
  std::int64_t integer(std::int64_t old);
  float real();

  void scramble(std::string& bytes);
  // Sets the little-endian integer of `width` bytes at `offset`, if it lies within `bytes`.
  void change_integer(std::string& bytes, std::size_t offset, std::size_t width);

  // Drops, repeats or swaps items, or takes one of `others` in.
  template <typename T>
  void change_list(std::vector<T>& items, const std::vector<T>& others) {
    if (!others.empty() && (items.empty() || one_in(2))) {
      T item = pick(others);
      if (items.empty() || one_in(2)) {
        items.insert(items.begin() + below(items.size() + 1), std::move(item));
      } else {
        pick(items) = std::move(item);
      }
    } else if (!items.empty()) {
      const auto place = items.begin() + below(items.size());
      if (one_in(3)) {
        items.insert(place, T(*place));
      } else if (one_in(2)) {
        std::swap(*place, pick(items));
      } else {
        items.erase(place);
      }
    }
  }

 private:
  Random random_;
  Scrambler scrambler_;
};

// The low `width` bytes of `value`, the lowest first.
std::string little_endian(std::uint64_t value, std::size_t width);

}  // namespace mxc::fuzz
