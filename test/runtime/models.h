// Models for the runtime's tests.
#pragma once

#include <memory>
#include <string_view>

#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/session.h"
#include "test/support/tensors.h"

namespace mxc::testing {

// A `weight(N)` is random, and stored as in a compiled model; a `random` constant is computed anew.
inline Module parse_with_weights(std::string_view text) {
  return parse(text, {.load_weight = [](std::int64_t index, DType dtype, const Extents& shape) {
                 Random random(index);
                 return Constant(random_tensor(dtype, shape, random));
               }});
}

inline std::shared_ptr<const Model> model_of(std::string_view text) {
  return std::make_shared<const Model>(parse_with_weights(text), cpu::make_backend());
}

// An embedding, a packed projection, attention, a norm and a convolution.
inline constexpr std::string_view kEncoder = R"(
  graph(%ids: i64[b, n]) -> (hidden) {
    %table = constant f32[4, 16] random(1)
    %x = gather %table, %ids {axis = 0} from "embed"
    %w = constant f32[16, 48] random(2)
    %qkv = linear %x, %w from "project"
    %0 = slice %qkv {axis = 2, start = 0, size = 16, step = 1}
    %1 = slice %qkv {axis = 2, start = 16, size = 16, step = 1}
    %2 = slice %qkv {axis = 2, start = 32, size = 16, step = 1}
    %q = reshape %0 {shape = [b, n, 2, 8]}
    %k = reshape %1 {shape = [b, n, 2, 8]}
    %v = reshape %2 {shape = [b, n, 2, 8]}
    %heads = attention %q, %k, %v {scale = 0.1} from "attend"
    %merged = reshape %heads {shape = [b, n, 16]}
    %normed = layer_norm %merged, none, none, %x {epsilon = 1e-5} from "norm"
    %filters = constant f32[16, 16, 3] random(3)
    %mixed = conv %normed, %filters {strides = [1], dilations = [1], pads_before = [1],
                                     pads_after = [1], groups = 1} from "mix"
    %y = tanh %mixed from "squash"
    yield %y
  })";

// As in a model that skips padding, the first output is computed inside a `bind`, but its shape is
// known before. That of the second is not.
inline constexpr std::string_view kPaddedSum = R"(
  symbol k in [0, 99]
  graph(%x: f32[n], %size: i64[1]) -> (sum, kept) {
    %sum, %kept = bind %size {symbols = [k]} region() {
      guard k <= n because "the prefix must fit"
      %0 = slice %x {axis = 0, start = 0, size = k, step = 1}
      %1 = neg %0
      %2 = reduce %1 {kind = sum, axes = [0]}
      yield %2, %1
    }
    yield %sum, %kept
  })";

}  // namespace mxc::testing
