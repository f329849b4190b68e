// The suite's convolutions as a build without MXC_ONEDNN runs them. The program has
// onednn/absent.cc, so the linker leaves the back end's own files for oneDNN out.
#include <gtest/gtest.h>

#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/session.h"

namespace mxc::testing {
namespace {

TEST(WithoutOneDnn, OurOwnKernelsRunItsConvolutions) {
  for (const bool transposed : {false, true}) {
    Session session(std::make_shared<const Model>(
        parse(fmt::format(R"(graph(%x: f32[1, 5, 4], %w: f32[4, 2, 3]) {{
            %y = convolve %x, %w {{strides = [1], dilations = [1], pads_before = [0],
                                   pads_after = [0], groups = 2, transposed = {}}}
            yield %y }})",
                          transposed)),
        cpu::make_backend()));
    const Tensors inputs{Tensor(DType::kF32, {1, 5, 4}), Tensor(DType::kF32, {4, 2, 3})};
    EXPECT_EQ(session.profile(inputs).back().kernel,
              transposed ? "transposed_gemm" : "grouped_gemm");
  }
}

}  // namespace
}  // namespace mxc::testing
