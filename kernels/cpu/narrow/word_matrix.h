// Weights of a narrow type, packed as the right operand of a product.
#pragma once

#include <cstdint>

#include "kernels/cpu/factory.h"
#include "kernels/cpu/support/function_ref.h"
#include "kernels/cpu/support/strided_reader.h"

namespace mxc::cpu {

// How many elements a word holds.
constexpr std::int64_t elements_in_word(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kByteQuads ? 4 : 2;
}

// The weight of a linear layer or a convolution, seen as [columns, taps, channels]. The channels of
// a tap are padded with zeros to whole words.
struct WordMatrix {
  WordMatrix(const Node& node, const Constant& weight, Arithmetic words);

  std::int64_t words_in_tap() const { return ceil_div(channels, elements_in_word(arithmetic)); }
  std::int64_t depth() const { return taps * words_in_tap(); }

  // Calls `encode(column, channels, words)` for each tap of each column of these panels, and packs
  // the words.
  void pack(const Simd& simd, const void* elements, Range panels, float* packed,
            FunctionRef<void(std::int64_t, const void*, float*)> encode) const;
  // Tells apart the arrangements of one constant.
  std::string format() const;

  Arithmetic arithmetic;
  Layout layout;
  std::int64_t columns;
  std::int64_t taps;
  std::int64_t channels;
};

}  // namespace mxc::cpu
