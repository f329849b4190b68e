#include <cublasLt.h>

#include <array>
#include <functional>

#include "kernels/cuda/simt/instructions.cuh"
#include "test/cuda/emulator/tests/fixture.h"

namespace mxc::emulator {
namespace {

constexpr cublasStatus_t kSuccess = CUBLAS_STATUS_SUCCESS;
constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr cublasStatus_t kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;

struct Operand {
  void* address = nullptr;
  cudaDataType type = CUDA_R_32F;
  int rows = 2;
  int columns = 2;
  std::int64_t leading = 2;
  std::int32_t batches = 1;
  std::int64_t batch_stride = 0;
  std::uint32_t alignment = 256;
};

struct Call {
  Operand a;
  Operand b;
  Operand c;
  Operand d;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cublasOperation_t transpose_a = CUBLAS_OP_N;
  cublasOperation_t transpose_b = CUBLAS_OP_N;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  float alpha = 1;
  float beta = 0;
  std::uint64_t promised_workspace = 0;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  bool transpose_after_heuristic = false;

  std::array<Operand*, 4> operands() { return {&a, &b, &c, &d}; }
};

void* shifted(void* address, int bytes) { return static_cast<std::byte*>(address) + bytes; }

class CublasLt : public EmulatorTest {
 protected:
  void SetUp() override {
    EmulatorTest::SetUp();
    ASSERT_EQ(cublasLtCreate(&handle_), kSuccess);
  }

  void TearDown() override {
    EXPECT_EQ(cublasLtDestroy(handle_), kSuccess);
    EXPECT_EQ(cublasLtDestroy(handle_), CUBLAS_STATUS_NOT_INITIALIZED);
    EmulatorTest::TearDown();
  }

  // [1 3; 2 4] · [5 7; 6 8], with room after each matrix. C is left dirty.
  Call plain_call() {
    return {.a = {.address = upload<float>({1, 2, 3, 4, 0, 0, 0, 0})},
            .b = {.address = upload<float>({5, 6, 7, 8, 1, 0, 0, 1})},
            .c = {.address = allocate<float>(8)},
            .d = {.address = allocate<float>(8)}};
  }

  // Asks for an algorithm, and queues the product.
  cublasStatus_t submit(Call call) {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    std::array<cublasLtMatrixLayout_t, 4> layouts{};
    cublasLtMatmulDescCreate(&operation, call.compute, CUDA_R_32F);
    const auto describe = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      EXPECT_EQ(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof(value)),
                kSuccess);
    };
    describe(CUBLASLT_MATMUL_DESC_TRANSA, call.transpose_a);
    describe(CUBLASLT_MATMUL_DESC_TRANSB, call.transpose_b);
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE, call.epilogue);
    describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, reinterpret_cast<std::uintptr_t>(call.bias));
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                         &call.promised_workspace, 8);
    constexpr std::array kAlignments{
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      const Operand& x = *call.operands()[i];
      cublasLtMatrixLayoutCreate(&layouts[i], x.type, x.rows, x.columns, x.leading);
      cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &x.batches,
                                       4);
      cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                       &x.batch_stride, 8);
      cublasLtMatmulPreferenceSetAttribute(preference, kAlignments[i], &x.alignment, 4);
    }
    const auto [a, b, c, d] = layouts;
    cublasLtMatmulHeuristicResult_t result{};
    int found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(handle_, operation, a, b, c, d,
                                                           preference, 1, &result, &found);
    if (call.transpose_after_heuristic) {
      describe(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
    }
    if (status == kSuccess) {
      status = cublasLtMatmul(handle_, operation, &call.alpha, call.a.address, a, call.b.address, b,
                              &call.beta, call.c.address, c, call.d.address, d, &result.algo,
                              call.workspace, call.workspace_bytes, stream());
    }
    std::ranges::for_each(layouts, cublasLtMatrixLayoutDestroy);
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(operation);
    return status;
  }

  using Change = std::function<void(Call&)>;

  cublasStatus_t status_with(const Change& change) {
    Call call = plain_call();
    change(call);
    return submit(call);
  }

  std::vector<float> result_with(const Change& change, std::size_t count = 4) {
    Call call = plain_call();
    change(call);
    const cublasStatus_t status = submit(call);
    EXPECT_EQ(status, kSuccess) << cublasLtGetStatusString(status);
    return download(static_cast<const float*>(call.d.address), count);
  }

  static void set_batches(Call& call, int batches) {
    for (Operand* operand : call.operands()) {
      operand->batches = batches;
    }
    call.d.batch_stride = 4;
  }

 private:
  cublasLtHandle_t handle_ = nullptr;
};

using Floats = std::vector<float>;

TEST_F(CublasLt, MultipliesInColumnOrder) {
  EXPECT_EQ(result_with([](Call&) {}), (Floats{23, 34, 31, 46}));
  EXPECT_EQ(result_with([](Call& call) { call.transpose_a = CUBLAS_OP_T; }),
            (Floats{17, 39, 23, 53}));
  EXPECT_EQ(result_with([](Call& call) { call.transpose_b = CUBLAS_OP_T; }),
            (Floats{26, 38, 30, 44}));
  EXPECT_EQ(result_with([](Call& call) { call.b.leading = 3; }), (Floats{23, 34, 11, 20}));
  EXPECT_EQ(counters().matmuls, 4);
  EXPECT_EQ(counters().heuristics, 4);
}

TEST_F(CublasLt, AddsCAndABiasForEachRow) {
  const auto change = [&](Call& call) {
    call.alpha = 2;
    call.beta = -1;
    call.c.address = call.d.address = upload<float>({1, 2, 3, 4});
    call.epilogue = CUBLASLT_EPILOGUE_BIAS;
    call.bias = upload<float>({100, 200});
  };
  EXPECT_EQ(result_with(change), (Floats{145, 266, 159, 288}));
}

TEST_F(CublasLt, BatchesMayShareAnOperand) {
  const auto change = [](Call& call) {
    set_batches(call, 2);
    call.b.batch_stride = 4;
  };
  EXPECT_EQ(result_with(change, 8), (Floats{23, 34, 31, 46, 1, 2, 3, 4}));
}

TEST_F(CublasLt, RoundsToTf32OnlyWhenAsked) {
  const auto first_with = [&](cublasComputeType_t compute) {
    return result_with([&](Call& call) {
      call.a.address = upload<float>({1 + 0x1p-12f, 0, 0, 0});
      call.compute = compute;
    })[0];
  };
  EXPECT_EQ(first_with(CUBLAS_COMPUTE_32F), 5 + 0x5p-12f);
  EXPECT_EQ(first_with(CUBLAS_COMPUTE_32F_FAST_TF32), 5);
}

TEST_F(CublasLt, SumsHalvesInF32) {
  const auto change = [&](Call& call) {
    const auto halves = [&](float x, float y) {
      return upload<cuda::Half>({cuda::to_half(x), cuda::to_half(y), cuda::to_half(y), {}});
    };
    call.a = {.address = halves(1024, 1), .type = CUDA_R_16F};
    call.b = {.address = halves(1024, 3), .type = CUDA_R_16F};
  };
  EXPECT_EQ(result_with(change), (Floats{1048579, 1024, 3072, 3}));
}

TEST_F(CublasLt, RefusesShapesThatCannotBe) {
  EXPECT_EQ(status_with([](Call& call) { call.a.leading = 1; }), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { call.a.leading = 0x80000000; }), kUnsupported);
  EXPECT_EQ(status_with([](Call& call) { call.a.columns = 1; }), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { call.c.rows = 1; }), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { call.a.columns = call.b.rows = 0; }), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { call.a.batches = 2; }), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { set_batches(call, 65536); }), kUnsupported);
  const auto overlapping = [](Call& call) {
    set_batches(call, 2);
    call.d.batch_stride = 3;
  };
  EXPECT_EQ(status_with(overlapping), kInvalid);
  EXPECT_STREQ(cublasLtGetStatusString(kInvalid), "the batches of D overlap");
}

TEST_F(CublasLt, RefusesTypesThatAreNotInTheTable) {
  EXPECT_EQ(status_with([](Call& call) { call.a.type = CUDA_R_16F; }), kUnsupported);
  EXPECT_EQ(status_with([](Call& call) { call.c.type = CUDA_R_16F; }), kUnsupported);
  EXPECT_EQ(status_with([](Call& call) { call.c.type = call.d.type = CUDA_R_16BF; }), kUnsupported);
  EXPECT_EQ(status_with([](Call& call) { call.compute = CUBLAS_COMPUTE_64F; }), kUnsupported);
}

TEST_F(CublasLt, HoldsTheCallerToThePromisedAlignment) {
  for (std::size_t i = 0; i < 4; ++i) {
    const auto status_promising = [&](std::uint32_t alignment) {
      return status_with([&](Call& call) {
        Operand& operand = *call.operands()[i];
        operand.address = shifted(operand.address, 8);
        operand.alignment = alignment;
      });
    };
    EXPECT_EQ(status_promising(8), kSuccess);
    EXPECT_EQ(status_promising(16), kUnsupported);
  }
  const auto status_with_bias = [&](const void* bias) {
    return status_with([&](Call& call) {
      call.epilogue = CUBLASLT_EPILOGUE_BIAS;
      call.bias = bias;
    });
  };
  const float* bias = allocate<float>(8);
  EXPECT_EQ(status_with_bias(bias + 4), kSuccess);
  EXPECT_EQ(status_with_bias(bias + 2), kUnsupported);
  EXPECT_EQ(status_with_bias(nullptr), kInvalid);
}

TEST_F(CublasLt, UsesThePromisedWorkspace) {
  int* workspace = upload(std::vector(128, 0));
  const auto status_giving = [&](void* address, std::size_t bytes) {
    return status_with([&](Call& call) {
      call.promised_workspace = 256;
      call.workspace = address;
      call.workspace_bytes = bytes;
    });
  };
  EXPECT_EQ(status_giving(workspace, 255), kInvalid);
  EXPECT_EQ(status_giving(shifted(workspace, 128), 256), kInvalid);
  EXPECT_EQ(status_giving(workspace, 256), kSuccess);
  EXPECT_NE(download(workspace, 1).front(), 0);
}

TEST_F(CublasLt, RefusesOverlapsAndAnotherProblemsAlgorithm) {
  EXPECT_EQ(status_with([](Call& call) { call.d.address = call.a.address; }), kInvalid);
  const auto in_place_with_other_layout = [](Call& call) {
    call.c.address = call.d.address;
    call.c.leading = 3;
  };
  EXPECT_EQ(status_with(in_place_with_other_layout), kInvalid);
  EXPECT_EQ(status_with([](Call& call) { call.transpose_after_heuristic = true; }), kUnsupported);
}

TEST_F(CublasLt, AnOverrunFaultsWhenTheProductRuns) {
  Call call = plain_call();
  call.b.leading = 7;
  EXPECT_EQ(submit(call), kSuccess);
  EXPECT_TRUE(is_error(synchronize(), cudaErrorIllegalAddress, {"B of cublasLtMatmul"}));
  EXPECT_EQ(submit(call), CUBLAS_STATUS_EXECUTION_FAILED);
}

TEST_F(CublasLt, DescriptorsCheckSizesAndLifetimes) {
  cublasLtMatrixLayout_t layout = nullptr;
  ASSERT_EQ(cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 1, 1, 1), kSuccess);
  const std::int64_t one = 1;
  constexpr auto kAttribute = CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT;
  EXPECT_EQ(cublasLtMatrixLayoutSetAttribute(layout, kAttribute, &one, 8), kInvalid);
  EXPECT_EQ(live_resources()["matrix layout"], 1);
  EXPECT_EQ(cublasLtMatrixLayoutDestroy(layout), kSuccess);
  EXPECT_EQ(cublasLtMatrixLayoutSetAttribute(layout, kAttribute, &one, 4), kInvalid);
}

TEST_F(CublasLt, AProductCanBeCapturedButNotTheMakingOfAHandle) {
  const Call call = plain_call();
  cublasLtHandle_t handle = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_TRUE(succeeds(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal)));
  EXPECT_EQ(submit(call), kSuccess);
  EXPECT_EQ(cublasLtCreate(&handle), CUBLAS_STATUS_NOT_INITIALIZED);
  EXPECT_EQ(cudaStreamEndCapture(stream(), &graph), cudaErrorStreamCaptureInvalidated);
  EXPECT_TRUE(succeeds(synchronize()));
  EXPECT_EQ(counters().matmuls, 0);
}

}  // namespace
}  // namespace mxc::emulator
