// The suite's convolutions as a build without MXC_ONEDNN runs them. The program has
// onednn/absent.cc, so the linker leaves the back end's own files for oneDNN out.
#include <gtest/gtest.h>

#include "ir/text/parser.h"
#include "kernels/cpu/backend.h"
#include "runtime/session.h"
#include "test/kernels/suite.h"

namespace mxc::testing {

std::vector<std::shared_ptr<const Backend>> backends_under_test() {
  std::vector<std::shared_ptr<const Backend>> backends;
  for (const std::string& name : cpu::instruction_sets()) {
    backends.push_back(cpu::make_backend({.instruction_set = name}));
  }
  return backends;
}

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
