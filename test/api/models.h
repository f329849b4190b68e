// Compiled models for the tests of the C API, and checks of its errors.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/include/mxc/mxc.hpp"

namespace mxc::testing {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;

inline constexpr std::string_view kNegation =
    "graph(%x: f32[rows, columns]) -> (y) { %y = neg %x  yield %y }";

// Its weights are large enough to be stored after the graph.
inline constexpr std::int64_t kLookupWidth = 96;
inline constexpr std::string_view kLookup = R"(graph(%ids: i64[n]) -> (y) {
  %table = constant f32[64, 80] random(1)  %w = constant f32[80, 96] random(2, -0.2, 0.2)
  %x = gather %table, %ids {axis = 0} from "embed"
  %y = linear %x, %w {activation = tanh} from "project"
  yield %y })";

// The first output's size depends on a value.
inline constexpr std::string_view kPrefix = R"(graph(%x: f32[n], %size: i64[1]) -> (prefix, all) {
  %y = bind %size {symbols = [k]} region() {
    guard k <= n because "the prefix must fit"
    %0 = slice %x {axis = 0, start = 0, size = k, step = 1}
    %1 = neg %0
    yield %1
  }
  %z = abs %x
  yield %y, %z })";

// The bytes of an .mxc file.
std::string compiled(std::string_view text,
                     const std::map<std::string, std::string>& manifest = {{"target", "cpu"}});

api::Model model_of(std::string_view text, mxc_target target = MXC_TARGET_OF_FILE);

Floats floats_of(const mxc_tensor& tensor);
Integers shape_of(const mxc_tensor& tensor);

// Runs a model of kLookup.
Floats look_up(api::Session& session, const Integers& ids);
// Whether the reference interpreter gives this for kLookup.
::testing::AssertionResult is_lookup_of(const Floats& result, const Integers& ids);

// Whether the call that has just returned `status` failed like this.
::testing::AssertionResult failed(mxc_status status, std::string_view message,
                                  mxc_status expected = MXC_BAD_INPUT);

}  // namespace mxc::testing
