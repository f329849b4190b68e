// Sizes that are refused when compiling, without a device.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <string_view>

#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "runtime/model.h"
#include "test/support/errors.h"

namespace mxc::testing {
namespace {

void lower(std::string_view type, std::string_view op) {
  fallback_ops(parse(fmt::format(R"(graph(%x: {}) {{ %w = constant f32[8, 8, 1] random(1)
                                    %y = {} from "large"  yield %y }})",
                                 type, op)),
               *cuda::make_backend(nullptr));
}

constexpr std::string_view kSoftmax = "softmax %x {axis = 1}";
constexpr std::string_view kNorm = "rms_norm %x {epsilon = 1e-5}";
constexpr std::string_view kConvolution =
    "conv %x, %w {strides = [1], dilations = [1], pads_before = [0], pads_after = [0], "
    "groups = 1}";

// Each case has the input's type, the op and the message.
TEST(CudaSizeLimits, AreNamedWhereStaticDimensionsExceedThem) {
  for (const auto& refused : std::initializer_list<std::array<std::string_view, 3>>{
           {"f32[2000000001, 2]", "arg_sort %x {axis = 1}",
            R"(arg_sort "large": the number of lines along the axis is 2000000001, and the kernel )"
            "takes at most 2000000000"},
           {"f32[n, 2, 50000, 50000]", kSoftmax, "is at least 2500000000"},
           {"i32[n, 2000000001]", "scan %x {axis = 1, kind = sum}", "the length of the axis"},
           {"f32[50000, 50000]", "reduce %x {axes = [0, 1], kind = max}", "elements in a total"},
           {"f16[50000, 50000, 2]", kNorm, R"("large": the number of totals)"},
           {"f32[n, 2000000001, 8]", kConvolution, R"("large": an axis of the image)"},
           {"f32[50000, 1000000, 8]", kConvolution, R"("large": the size of the result)"}}) {
    EXPECT_TRUE(raises([&] { lower(refused[0], refused[1]); }, refused[2])) << refused[1];
  }
}

TEST(CudaSizeLimits, LeaveAloneWhatFitsOrMayFitOrIsEmpty) {
  EXPECT_NO_THROW(lower("f32[2000000000, 2]", kSoftmax));
  EXPECT_NO_THROW(lower("f32[n, m, 50000]", kSoftmax));
  EXPECT_NO_THROW(lower("f32[0, 2000000001]", kSoftmax));
  EXPECT_NO_THROW(lower("f16[2000000000, 2]", kNorm));
  // It is too long for the tiled kernel, and goes to the direct one.
  EXPECT_NO_THROW(lower("f32[1, 300000000, 8]", kConvolution));
}

}  // namespace
}  // namespace mxc::testing
