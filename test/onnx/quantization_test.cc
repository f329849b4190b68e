// Reading the quantised ops. ONNX's own cases cover their usual forms.
#include <gtest/gtest.h>

#include "test/onnx/models.h"

namespace mxc::testing {
namespace {

Tensor filled(DType dtype, const Extents& shape, double value) {
  return tensor(dtype, shape, std::vector(element_count(shape), value));
}

TEST(OnnxQuantization, IntegerProductsAreExact) {
  const OnnxText text = "(uint8[1, k] a, int8[k, 1] b) => (int32 y) { y = MatMulInteger(a, b) }";
  EXPECT_EQ(ops_of(import_text(text)), "quantized_linear cast");
  // The sum is odd and above 2^24, so an f32 would not hold it.
  EXPECT_TRUE(gives(text, {filled(DType::kU8, {1, 1001}, 255), filled(DType::kI8, {1001, 1}, 127)},
                    tensor(DType::kI32, {1, 1}, {255 * 127 * 1001})));
}

TEST(OnnxQuantization, ZeroPointsGoByRowOnTheLeftAndByColumnOnTheRight) {
  const Tensors inputs{tensor(DType::kU8, {2, 1}, {10, 10}), tensor(DType::kU8, {1, 2}, {5, 5}),
                       tensor(DType::kU8, {2}, {1, 2}), tensor(DType::kU8, {2}, {3, 4})};
  const Tensor expected = tensor(DType::kI32, {2, 2}, {18, 9, 16, 8});
  EXPECT_TRUE(gives(R"((uint8[2, 1] a, uint8[1, 2] b, uint8[2] p, uint8[2] q) => (int32 y) {
    y = MatMulInteger(a, b, p, q) })",
                    inputs, expected));
  EXPECT_TRUE(gives(R"((uint8[2, 1] a, uint8[1, 2] b, uint8[2] p, uint8[2] q) => (int32 y) {
    axes = Constant<value_ints = [0]>()  batch = Unsqueeze(b, axes)
    y = MatMulInteger(a, batch, p, q) })",
                    inputs, expected.reshaped({1, 2, 2})));
}

TEST(OnnxQuantization, RefusesWhatItCannotHold) {
  EXPECT_TRUE(
      is_refused("(float[4] x, float s, int32 z) => (int32 y) { y = QuantizeLinear(x, s, z) }",
                 "quantising to i32 is not supported"));
  EXPECT_TRUE(is_refused(R"((int8[9] x, float[2] s) => (float y) {
    y = DequantizeLinear<axis = 0, block_size = 3>(x, s) })",
                         "a scale and a zero point for each block"));
  EXPECT_TRUE(is_refused("(int8[2, 4] x, float[3] s) => (float y) { y = DequantizeLinear(x, s) }",
                         "a scale that broadcasts"));
}

}  // namespace
}  // namespace mxc::testing
