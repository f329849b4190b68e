// The calls of cuBLASLt, with the rules of its manual.
//
// The heuristic picks the most demanding algorithm that the preference allows: one that needs all
// the alignment that was promised, uses a workspace if it may, and suits that one problem only.
#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "test/cuda/emulator/cublas_state.h"

namespace mxc::emulator {
namespace {

constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr int kWorkspaceAlignment = 256;
constexpr std::uint64_t kMostWorkspaceBytes = 4096;

thread_local cublasStatus_t explained_status = CUBLAS_STATUS_SUCCESS;
thread_local std::array<char, 1024> explanation;

// What a cublasLtMatmulAlgo_t holds.
struct Algorithm {
  std::uint64_t problem;  // Its fingerprint.
  std::uint64_t workspace_bytes;
  std::array<std::uint32_t, 4> alignments;
};

std::uint64_t fingerprint(const MatmulProblem& problem) {
  const MatmulOperation& operation = problem.operation;
  std::string text = fmt::format("{} {} {} {}", fmt::underlying(operation.compute),
                                 operation.transpose_a, operation.transpose_b, operation.epilogue);
  for (const MatrixLayout& layout : {problem.a, problem.b, problem.c, problem.d}) {
    text += fmt::format(" {} {} {} {} {} {}", fmt::underlying(layout.type), layout.rows,
                        layout.columns, layout.leading, layout.batches, layout.batch_stride);
  }
  return std::hash<std::string>()(text);
}

Algorithm choose_algorithm(const MatmulProblem& problem, const MatmulPreference& preference) {
  return {.problem = fingerprint(problem),
          .workspace_bytes = std::min(preference.workspace_bytes, kMostWorkspaceBytes),
          .alignments = preference.alignments};
}

MatmulProblem checked_problem(CublasState& state, cublasLtMatmulDesc_t operation,
                              const std::array<cublasLtMatrixLayout_t, 4>& layouts) {
  const MatmulProblem problem{.operation = state.operations.at(operation),
                              .a = state.layouts.at(layouts[0]),
                              .b = state.layouts.at(layouts[1]),
                              .c = state.layouts.at(layouts[2]),
                              .d = state.layouts.at(layouts[3])};
  check_problem(problem);
  return problem;
}

template <typename T>
T attribute_value(const void* value, std::size_t bytes) {
  enforce(value != nullptr && bytes == sizeof(T), kInvalid, "the attribute takes {} bytes, not {}",
          sizeof(T), bytes);
  T copy;
  std::memcpy(static_cast<void*>(&copy), value, sizeof(T));
  return copy;
}

double scale_value(const void* value, cudaDataType type) {
  enforce(value != nullptr && !GlobalMemory::is_device_form(value), kInvalid,
          "alpha and beta are on the host");
  return type == CUDA_R_64F ? *static_cast<const double*>(value)
                            : *static_cast<const float*>(value);
}

cublasStatus_t note_status(cublasStatus_t status, const char* message) {
  *fmt::format_to_n(explanation.data(), explanation.size() - 1, "{}", message).out = '\0';
  return explained_status = status;
}

// An error of the runtime inside the call becomes `on_runtime_error`.
template <typename Body>
cublasStatus_t cublas_call(const char* function, const Body& body,
                           cublasStatus_t on_runtime_error = CUBLAS_STATUS_EXECUTION_FAILED) {
  Driver& driver = Driver::instance();
  const std::scoped_lock lock(driver.mutex);
  try {
    driver.raise_planned_failure<cublasStatus_t>(function);
    body(driver, CublasState::instance());
    return CUBLAS_STATUS_SUCCESS;
  } catch (const Violation<cublasStatus_t>& violation) {
    return note_status(violation.code(), violation.what());
  } catch (const CudaViolation& violation) {
    return note_status(on_runtime_error, violation.what());
  }
}

}  // namespace

CublasState& CublasState::instance() {
  static auto* state = new CublasState;
  return *state;
}

// With C linkage, these are the functions of the global namespace.
extern "C" {

const char* cublasLtGetStatusName(cublasStatus_t status) {
  switch (status) {
#define MXC_CASE(name, value) \
  case name:                  \
    return #name;
    MXC_CUBLAS_STATUSES(MXC_CASE)
#undef MXC_CASE
  }
  return "<unknown>";
}

const char* cublasLtGetStatusString(cublasStatus_t status) {
  const bool is_explained = status == explained_status && status != CUBLAS_STATUS_SUCCESS;
  return is_explained ? explanation.data() : ::cublasLtGetStatusName(status);
}

// It allocates, which a capture forbids.
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  const auto create = [&](Driver& driver, CublasState& state) {
    driver.require_device();
    driver.require_health();
    driver.forbid_in_capture();
    *handle = state.handles.add({});
  };
  return cublas_call(__func__, create, CUBLAS_STATUS_NOT_INITIALIZED);
}

// It waits for the device.
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return cublas_call(__func__, [&](Driver& driver, CublasState& state) {
    driver.forbid_in_capture();
    driver.finish_all();
    state.handles.remove(handle);
  });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) {
    *layout = state.layouts.add({.type = type,
                                 .rows = static_cast<std::int64_t>(rows),
                                 .columns = static_cast<std::int64_t>(columns),
                                 .leading = leading});
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) { state.layouts.remove(layout); });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) {
    MatrixLayout& target = state.layouts.at(layout);
    switch (attribute) {
      case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
        target.batches = attribute_value<std::int32_t>(value, bytes);
        break;
      case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
        target.batch_stride = attribute_value<std::int64_t>(value, bytes);
        break;
    }
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) {
    *operation = state.operations.add({.compute = compute, .scale = scale});
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return cublas_call(__func__,
                     [&](Driver&, CublasState& state) { state.operations.remove(operation); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) {
    MatmulOperation& target = state.operations.at(operation);
    const auto one_of = [&](std::int32_t first, std::int32_t second) {
      const auto number = attribute_value<std::int32_t>(value, bytes);
      enforce(number == first || number == second, kInvalid, "the attribute cannot be {}", number);
      return number;
    };
    switch (attribute) {
      case CUBLASLT_MATMUL_DESC_TRANSA:
        target.transpose_a = one_of(CUBLAS_OP_N, CUBLAS_OP_T);
        break;
      case CUBLASLT_MATMUL_DESC_TRANSB:
        target.transpose_b = one_of(CUBLAS_OP_N, CUBLAS_OP_T);
        break;
      case CUBLASLT_MATMUL_DESC_EPILOGUE:
        target.epilogue = one_of(CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS);
        break;
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
        target.bias = attribute_value<const void*>(value, bytes);
        break;
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return cublas_call(__func__,
                     [&](Driver&, CublasState& state) { *preference = state.preferences.add({}); });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return cublas_call(__func__,
                     [&](Driver&, CublasState& state) { state.preferences.remove(preference); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  return cublas_call(__func__, [&](Driver&, CublasState& state) {
    MatmulPreference& target = state.preferences.at(preference);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
      target.workspace_bytes = attribute_value<std::uint64_t>(value, bytes);
    } else if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
      target.reduction_schemes = attribute_value<std::uint32_t>(value, bytes);
    } else {
      const auto alignment = attribute_value<std::uint32_t>(value, bytes);
      enforce(std::has_single_bit(alignment), kInvalid, "{} is no alignment", alignment);
      target.alignments.at(attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES) = alignment;
    }
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  return cublas_call(__func__, [&](Driver& driver, CublasState& state) {
    state.handles.at(handle);
    enforce(wanted > 0, kInvalid, "no algorithm is asked for");
    const Algorithm algorithm = choose_algorithm(checked_problem(state, operation, {a, b, c, d}),
                                                 state.preferences.at(preference));
    results[0] = {.workspaceSize = algorithm.workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
    std::memcpy(&results[0].algo, &algorithm, sizeof(algorithm));
    *found = 1;
    driver.count(Event::kHeuristic);
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return cublas_call(__func__, [&](Driver& driver, CublasState& state) {
    state.handles.at(handle);
    driver.require_health();
    const MatmulProblem problem =
        checked_problem(state, operation, {a_layout, b_layout, c_layout, d_layout});
    const Algorithm fitting = choose_algorithm(problem, {});
    Algorithm chosen = fitting;
    if (algorithm != nullptr) {
      std::memcpy(&chosen, algorithm, sizeof(chosen));
    }
    enforce(chosen.problem == fitting.problem, CUBLAS_STATUS_NOT_SUPPORTED,
            "the algorithm was chosen for another problem");
    enforce(
        workspace_bytes >= chosen.workspace_bytes && (workspace != nullptr || workspace_bytes == 0),
        kInvalid, "the algorithm needs a workspace of {} bytes", chosen.workspace_bytes);
    enforce(number_of(workspace) % kWorkspaceAlignment == 0, kInvalid,
            "the workspace is not aligned to {} bytes", kWorkspaceAlignment);
    const Matmul matmul{.problem = problem,
                        .alpha = scale_value(alpha, problem.operation.scale),
                        .beta = scale_value(beta, problem.operation.scale),
                        .a = a,
                        .b = b,
                        .c = c,
                        .d = d};
    check_addresses(matmul, chosen.alignments);
    driver.submit(stream, [&driver, matmul, workspace, used = chosen.workspace_bytes] {
      if (used > 0) {
        std::memset(driver.memory.translate(workspace, used), kPoison, used);
      }
      run_matmul(matmul, driver.memory);
      driver.count(Event::kMatmul);
    });
  });
}

}  // extern "C"

}  // namespace mxc::emulator
