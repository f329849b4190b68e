// Reads a struct of options that an earlier or a later release's header may have defined.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "ir/support/error.h"

namespace mxc::capi {

// Beyond this, `size` has surely not been set.
inline constexpr std::size_t kMostOptionBytes = 1024;

// Fields that the caller's struct lacks are 0. Fields that ours lacks must be 0, since to ignore
// one would be to do something else than was asked.
template <typename Options>
Options read_options(const Options* given) {
  static_assert(std::has_unique_object_representations_v<Options>,
                "a later field would be read from the padding of an earlier header");
  Options options{};
  if (given == nullptr) {
    return options;
  }
  const std::size_t size = given->size;
  require(size >= sizeof size && size <= kMostOptionBytes && size % alignof(Options) == 0,
          "the options' `size` is {}; set it to their sizeof", size);
  const std::span bytes(reinterpret_cast<const std::byte*>(given), size);
  const std::size_t known = std::min(size, sizeof options);
  require(std::ranges::all_of(bytes.subspan(known), [](std::byte b) { return b == std::byte{}; }),
          "the options set a field that this mxc does not have; use a newer library");
  std::memcpy(&options, given, known);
  return options;
}

}  // namespace mxc::capi
