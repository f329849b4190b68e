// Tensors from and to DLPack.
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <utility>

#include "test/api/models.h"

namespace mxc::testing {
namespace {

class ApiFromDlpack : public ::testing::Test {
 protected:
  DLTensor& source() { return managed_.dl_tensor; }

  mxc_status import(Integers shape = {2, 3}, Integers strides = {3, 1}) {
    source().ndim = static_cast<std::int32_t>(shape.size());
    source().shape = shape.data();
    source().strides = strides.empty() ? nullptr : strides.data();
    return mxc_tensor_from_dlpack(&managed_, &tensor_);
  }

  Floats x_{1, 2, 3, 4, 5, 6, 7};
  DLManagedTensorVersioned managed_{
      .version = {.major = 1, .minor = 99},
      .deleter = [](DLManagedTensorVersioned* /*self*/) { ADD_FAILURE(); },
      .dl_tensor = {.data = x_.data(),
                    .device = {.device_type = kDLCPU},
                    .dtype = {.code = kDLFloat, .bits = 32, .lanes = 1}}};
  mxc_tensor tensor_{};
};

TEST_F(ApiFromDlpack, ViewsTheElementsFromTheirOffset) {
  source().byte_offset = sizeof(float);
  ASSERT_EQ(import(), MXC_OK);
  EXPECT_EQ(tensor_.data, &x_[1]);
  const api::Results results = api::Session(model_of(kNegation)).run({tensor_});
  EXPECT_EQ(floats_of(results.at(0)), (Floats{-2, -3, -4, -5, -6, -7}));
}

TEST_F(ApiFromDlpack, TakesOnlyStridesThatMeanDense) {
  EXPECT_EQ(import({2, 3}, {}), MXC_OK);
  EXPECT_EQ(import({1, 3, 1}, {99, 1, 0}), MXC_OK);
  EXPECT_EQ(import({0, 3}, {1, 7}), MXC_OK);
  EXPECT_EQ(import({}, {}), MXC_OK);
  for (const Integers& strides : {Integers{1, 2}, {4, 1}, {0, 1}, {3, -1}, {6, 2}}) {
    EXPECT_TRUE(failed(import({2, 3}, strides), "only with [3, 1]; make a contiguous copy"));
  }
}

TEST_F(ApiFromDlpack, NamesAForeignDevice) {
  source().device = {.device_type = kDLCUDAHost};
  ASSERT_EQ(import(), MXC_OK);
  EXPECT_EQ(tensor_.memory, MXC_HOST_MEMORY);
  source().device = {.device_type = kDLCUDA};
  ASSERT_EQ(import(), MXC_OK);
  EXPECT_EQ(tensor_.memory, MXC_CUDA_MEMORY);
  source().device.device_id = 1;
  EXPECT_TRUE(failed(import(), "device is CUDA, number 1"));
  source().device = {.device_type = kDLROCM};
  EXPECT_TRUE(failed(import(), "device is ROCM"));
  source().device = {.device_type = static_cast<DLDeviceType>(-5)};
  EXPECT_TRUE(failed(import(), "device is of type -5"));
}

TEST_F(ApiFromDlpack, NamesAForeignType) {
  source().dtype = {.code = kDLComplex, .bits = 64, .lanes = 1};
  EXPECT_TRUE(failed(import(), "complex with bits = 64"));
  source().dtype = {.code = kDLFloat, .bits = 32, .lanes = 4};
  EXPECT_TRUE(failed(import(), "lanes = 4"));
  source().dtype = {.code = kDLInt, .bits = 4, .lanes = 1};
  EXPECT_TRUE(failed(import(), "int with bits = 4"));
}

TEST_F(ApiFromDlpack, KeepsTheReadOnlyFlag) {
  managed_.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  ASSERT_EQ(import(), MXC_OK);
  EXPECT_EQ(tensor_.flags, MXC_READ_ONLY);
}

TEST_F(ApiFromDlpack, TakesTheLegacyForm) {
  std::int64_t size = 7;
  DLManagedTensor legacy{.dl_tensor = source()};
  legacy.dl_tensor.ndim = 1;
  legacy.dl_tensor.shape = &size;
  EXPECT_EQ(floats_of(api::view(legacy)), x_);
  EXPECT_TRUE(failed(mxc_tensor_from_legacy_dlpack(nullptr, &tensor_), "`source`"));
  EXPECT_TRUE(failed(mxc_tensor_from_legacy_dlpack(&legacy, nullptr), "`tensor`"));
}

TEST_F(ApiFromDlpack, RefusesNonsense) {
  EXPECT_TRUE(failed(mxc_tensor_from_dlpack(nullptr, &tensor_), "`source`"));
  EXPECT_TRUE(failed(mxc_tensor_from_dlpack(&managed_, nullptr), "`tensor`"));
  source().ndim = 1;
  EXPECT_TRUE(failed(mxc_tensor_from_dlpack(&managed_, &tensor_), "shape is NULL"));
  EXPECT_TRUE(failed(import(Integers(33, 1), {}), "rank is 33"));
  EXPECT_TRUE(failed(import({-2, -3}), "negative"));
  EXPECT_TRUE(failed(import({INT64_MAX, 3}), "overflows"));
  source().byte_offset = UINT64_MAX;
  EXPECT_TRUE(failed(import(), "byte_offset"));
  source().data = nullptr;
  EXPECT_TRUE(failed(import(), "data is NULL"));
  managed_.version.major = 2;
  EXPECT_TRUE(failed(import(), "version 2.99"));
}

TEST(ApiToDlpack, SharesElementsThatOutliveTheResults) {
  const Floats x{1, 2, 3, 4, 5, 6};
  DLManagedTensorVersioned* exported = nullptr;
  {
    const api::Results results =
        api::Session(model_of(kNegation)).run({api::view(x.data(), {2, 3})});
    EXPECT_TRUE(failed(mxc_results_to_dlpack(nullptr, 0, &exported), "`results`"));
    EXPECT_TRUE(failed(mxc_results_to_dlpack(results.get(), 1, &exported), "`index`"));
    EXPECT_TRUE(failed(mxc_results_to_dlpack(results.get(), 0, nullptr), "`tensor`"));
    exported = results.to_dlpack(0);
    EXPECT_EQ(exported->dl_tensor.data, results.at(0).data);
  }
  const DLTensor& tensor = exported->dl_tensor;
  EXPECT_EQ(Integers(tensor.strides, tensor.strides + tensor.ndim), (Integers{3, 1}));
  EXPECT_EQ(floats_of(api::view(*exported)), (Floats{-1, -2, -3, -4, -5, -6}));
  exported->deleter(exported);
}

struct TypeCase {
  std::string name;
  mxc_dtype dtype;
  int code;
  int bits;
};

TEST(ApiToDlpack, KeepsEveryElementType) {
  const std::vector<TypeCase> cases = {
      {"bool", MXC_BOOL, kDLBool, 8},    {"i8", MXC_I8, kDLInt, 8},
      {"i16", MXC_I16, kDLInt, 16},      {"i32", MXC_I32, kDLInt, 32},
      {"i64", MXC_I64, kDLInt, 64},      {"u8", MXC_U8, kDLUInt, 8},
      {"u16", MXC_U16, kDLUInt, 16},     {"u32", MXC_U32, kDLUInt, 32},
      {"u64", MXC_U64, kDLUInt, 64},     {"f16", MXC_F16, kDLFloat, 16},
      {"bf16", MXC_BF16, kDLBfloat, 16}, {"f32", MXC_F32, kDLFloat, 32},
      {"f64", MXC_F64, kDLFloat, 64}};
  for (const auto& [name, dtype, code, bits] : cases) {
    std::uint64_t zero = 0;
    api::Session session(model_of("graph(%x: " + name + "[]) { yield %x }"));
    const api::Results results = session.run({{.data = &zero, .dtype = dtype}});
    DLManagedTensorVersioned* exported = results.to_dlpack(0);
    EXPECT_EQ(exported->dl_tensor.dtype.code, code) << name;
    EXPECT_EQ(exported->dl_tensor.dtype.bits, bits) << name;
    EXPECT_EQ(api::view(*exported).dtype, dtype) << name;
    exported->deleter(exported);
  }
}

}  // namespace
}  // namespace mxc::testing
