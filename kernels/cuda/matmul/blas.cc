#include "kernels/cuda/matmul/blas.h"

#include <cublasLt.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <source_location>
#include <type_traits>

#include "ir/support/error.h"
#include "kernels/cuda/device/resources.h"

namespace mxc::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* call,
                std::source_location where = std::source_location::current()) {
  if (status == CUBLAS_STATUS_SUCCESS) {
    return;
  }
  cudaGetLastError();
  const std::string message = fmt::format("{} failed: {}", call, cublasLtGetStatusName(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED || status == CUBLAS_STATUS_NOT_INITIALIZED) {
    throw Error(ErrorKind::kResource, message + "; the GPU may be out of memory", where);
  }
  throw Error(ErrorKind::kInternal, message, where);
}

// It waits for the whole device.
void close_library(cublasLtHandle_t library) {
  const std::scoped_lock lock(capture_mutex());
  cublasLtDestroy(library);
}

template <auto kDestroy>
struct Destroy {
  template <typename T>
  void operator()(T* object) const noexcept {
    kDestroy(object);
  }
};

template <typename Handle, auto kDestroy>
using Object = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<kDestroy>>;
using Library = Object<cublasLtHandle_t, close_library>;
using Operation = Object<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;
using MatrixLayout = Object<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
using Preference = Object<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

// T is named by the caller, since each attribute takes one size only.
template <typename T>
void set(const Operation& operation, cublasLtMatmulDescAttributes_t attribute,
         std::type_identity_t<T> value) {
  check_blas(cublasLtMatmulDescSetAttribute(operation.get(), attribute,
                                            static_cast<const void*>(&value), sizeof value),
             "cublasLtMatmulDescSetAttribute");
}

template <typename T>
void set(const MatrixLayout& layout, cublasLtMatrixLayoutAttribute_t attribute,
         std::type_identity_t<T> value) {
  check_blas(cublasLtMatrixLayoutSetAttribute(layout.get(), attribute, &value, sizeof value),
             "cublasLtMatrixLayoutSetAttribute");
}

template <typename T>
void set(const Preference& preference, cublasLtMatmulPreferenceAttributes_t attribute,
         std::type_identity_t<T> value) {
  check_blas(
      cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value),
      "cublasLtMatmulPreferenceSetAttribute");
}

cudaDataType_t element_type(DType dtype) {
  switch (dtype) {
    case DType::kF16:
      return CUDA_R_16F;
    case DType::kBF16:
      return CUDA_R_16BF;
    case DType::kF64:
      return CUDA_R_64F;
    default:
      return CUDA_R_32F;
  }
}

cublasComputeType_t compute_type(const Gemm& gemm) {
  if (gemm.dtype == DType::kF64) {
    return CUBLAS_COMPUTE_64F;
  }
  return gemm.dtype == DType::kF32 && gemm.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

Library open_library() {
  cublasLtHandle_t created = nullptr;
  check_blas(cublasLtCreate(&created), "cublasLtCreate");
  return Library(created);
}

Operation operation_of(const Gemm& gemm) {
  const cudaDataType_t scale_type = gemm.dtype == DType::kF64 ? CUDA_R_64F : CUDA_R_32F;
  cublasLtMatmulDesc_t created = nullptr;
  check_blas(cublasLtMatmulDescCreate(&created, compute_type(gemm), scale_type),
             "cublasLtMatmulDescCreate");
  Operation operation(created);
  set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA,
                    gemm.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB,
                    gemm.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (gemm.bias_alignment != 0) {
    set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  }
  return operation;
}

// `rows` and `columns` are those after the matrix's op.
MatrixLayout layout_of(const Gemm& gemm, const Gemm::Matrix& matrix, std::int64_t rows,
                       std::int64_t columns) {
  cublasLtMatrixLayout_t created = nullptr;
  check_blas(cublasLtMatrixLayoutCreate(&created, element_type(gemm.dtype),
                                        matrix.transposed ? columns : rows,
                                        matrix.transposed ? rows : columns, matrix.leading),
             "cublasLtMatrixLayoutCreate");
  MatrixLayout layout(created);
  if (gemm.batch > 1) {
    set<std::int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, gemm.batch);
    set<std::int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return layout;
}

Preference preference_of(const Gemm& gemm, std::int64_t workspace_bytes) {
  cublasLtMatmulPreference_t created = nullptr;
  check_blas(cublasLtMatmulPreferenceCreate(&created), "cublasLtMatmulPreferenceCreate");
  Preference preference(created);
  set<std::uint64_t>(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  // The other ways to split the depth round partial sums to the result's type.
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                     CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, gemm.a.alignment);
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, gemm.b.alignment);
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, gemm.d.alignment);
  set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, gemm.d.alignment);
  return preference;
}

// Alpha or beta, in the operation's scale type.
class Scale {
 public:
  Scale(float value, DType dtype) : narrow_(value), wide_(value), is_wide_(dtype == DType::kF64) {}

  const void* address() const { return is_wide_ ? static_cast<const void*>(&wide_) : &narrow_; }

 private:
  float narrow_;
  double wide_;
  bool is_wide_;
};

// A product as cuBLASLt wants it described, and the way to compute it, if there is one.
struct Choice {
  explicit Choice(const Gemm& gemm)
      : operation(operation_of(gemm)),
        a(layout_of(gemm, gemm.a, gemm.m, gemm.k)),
        b(layout_of(gemm, gemm.b, gemm.k, gemm.n)),
        d(layout_of(gemm, gemm.d, gemm.m, gemm.n)) {}

  void set_bias(const std::byte* bias) const {
    if (bias != nullptr) {
      set<const void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    }
  }

  Operation operation;
  MatrixLayout a;
  MatrixLayout b;
  MatrixLayout d;
  std::optional<cublasLtMatmulHeuristicResult_t> algorithm;
  std::uint64_t last_use = 0;
};

}  // namespace

class Blas::State {
 public:
  explicit State(std::int64_t workspace_bytes) : workspace_bytes_(workspace_bytes) {}

  bool run(const Gemm& gemm, const GemmAddresses& addresses, cudaStream_t stream) {
    Choice& choice = choice_for(gemm, addresses.bias);
    if (!choice.algorithm) {
      return false;
    }
    if (choice.algorithm->workspaceSize > 0 && !workspace_) {
      workspace_ = allocate_device_memory(workspace_bytes_);
    }
    choice.set_bias(addresses.bias);
    const Scale alpha(1, gemm.dtype);
    const Scale beta(gemm.has_c ? 1 : 0, gemm.dtype);
    const cublasStatus_t status = cublasLtMatmul(
        library_.get(), choice.operation.get(), alpha.address(), addresses.a, choice.a.get(),
        addresses.b, choice.b.get(), beta.address(), gemm.has_c ? addresses.c : addresses.d,
        choice.d.get(), addresses.d, choice.d.get(), &choice.algorithm->algo, workspace_.get(),
        workspace_ ? workspace_bytes_ : 0, stream);
    // The heuristic sees no addresses, and may offer an algorithm that cannot do with these.
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
      choice.algorithm.reset();
      return false;
    }
    check_blas(status, "cublasLtMatmul");
    return true;
  }

 private:
  Choice& choice_for(const Gemm& gemm, const std::byte* bias) {
    auto found = choices_.find(gemm);
    if (found == choices_.end()) {
      if (choices_.size() == kCachedAlgorithms) {
        choices_.erase(std::ranges::min_element(
            choices_, {}, [](const auto& entry) { return entry.second.last_use; }));
      }
      found = choices_.emplace(gemm, choose(gemm, bias)).first;
    }
    found->second.last_use = ++uses_;
    return found->second;
  }

  Choice choose(const Gemm& gemm, const std::byte* bias) const {
    Choice choice(gemm);
    choice.set_bias(bias);  // The heuristic takes the alignment of the bias from its address.
    cublasLtMatmulHeuristicResult_t best{};
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        library_.get(), choice.operation.get(), choice.a.get(), choice.b.get(), choice.d.get(),
        choice.d.get(), preference_of(gemm, workspace_bytes_).get(), 1, &best, &count);
    // Some releases call a product invalid if it has a bias and a dimension of 1.
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE) {
      check_blas(status, "cublasLtMatmulAlgoGetHeuristic");
      if (count > 0 && best.state == CUBLAS_STATUS_SUCCESS) {
        choice.algorithm = best;
      }
    }
    return choice;
  }

  Library library_ = open_library();
  std::int64_t workspace_bytes_;
  DeviceMemory workspace_;
  std::map<Gemm, Choice> choices_;
  std::uint64_t uses_ = 0;
};

Blas::Blas(std::int64_t workspace_bytes) : workspace_bytes_(workspace_bytes) {}

Blas::~Blas() = default;

bool Blas::run(const Gemm& gemm, const GemmAddresses& addresses, cudaStream_t stream) {
  if (!state_) {
    state_ = std::make_unique<State>(workspace_bytes_);
  }
  return state_->run(gemm, addresses, stream);
}

}  // namespace mxc::cuda
