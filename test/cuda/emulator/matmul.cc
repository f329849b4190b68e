#include "test/cuda/emulator/matmul.h"

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/cuda/simt/instructions.cuh"
#include "test/cuda/emulator/violation.h"

namespace mxc::emulator {
namespace {

constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr cublasStatus_t kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;

// The manual names neither. Larger batches are known to be refused at times, since a batch is a
// grid's third axis; and kernels are known to load the bias in vectors, whatever its address.
constexpr int kMostBatches = 65535;
constexpr int kBiasAlignment = 16;

std::int64_t size_of(cudaDataType type) {
  if (type == CUDA_R_64F) {
    return 8;
  }
  return type == CUDA_R_32F ? 4 : 2;
}

// From the first element of the first batch to the last of the last.
std::int64_t extent_of(const MatrixLayout& layout) {
  return size_of(layout.type) * (layout.rows + ((layout.columns - 1) * layout.leading) +
                                 ((layout.batches - 1) * layout.batch_stride));
}

bool has_bias(const MatmulOperation& operation) {
  return operation.epilogue == CUBLASLT_EPILOGUE_BIAS;
}

// The rows and columns of op(X).
std::pair<std::int64_t, std::int64_t> shape_of(const MatrixLayout& layout, std::int32_t transpose) {
  return transpose == CUBLAS_OP_N ? std::pair(layout.rows, layout.columns)
                                  : std::pair(layout.columns, layout.rows);
}

void check_layout(const MatrixLayout& layout, int batches, char name) {
  enforce(layout.rows > 0 && layout.columns > 0, kInvalid, "{} is empty", name);
  enforce(layout.leading >= layout.rows, kInvalid, "{} has {} rows, but a leading dimension of {}",
          name, layout.rows, layout.leading);
  enforce(
      std::in_range<std::int32_t>(layout.columns) && std::in_range<std::int32_t>(layout.leading),
      kUnsupported, "the sizes of {} do not fit in 32 bits", name);
  enforce(layout.batches == batches && batches > 0, kInvalid, "{} has {} batches, and D has {}",
          name, layout.batches, batches);
  enforce(batches <= kMostBatches, kUnsupported, "{} batches are too many", batches);
  enforce(layout.batch_stride >= 0, kUnsupported, "the batch stride of {} is negative", name);
}

// The manual's table of types.
bool are_types_supported(const MatmulProblem& problem) {
  const cudaDataType input = problem.a.type;
  const cudaDataType output = problem.d.type;
  const MatmulOperation& operation = problem.operation;
  if (problem.b.type != input || problem.c.type != output) {
    return false;
  }
  if (operation.compute == CUBLAS_COMPUTE_64F) {
    return operation.scale == CUDA_R_64F && input == CUDA_R_64F && output == CUDA_R_64F &&
           !has_bias(operation);
  }
  if (operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && input != CUDA_R_32F) {
    return false;
  }
  return operation.scale == CUDA_R_32F && input != CUDA_R_64F &&
         (output == input || output == CUDA_R_32F);
}

bool overlap(const void* a, const MatrixLayout& a_layout, const void* b,
             const MatrixLayout& b_layout) {
  return number_of(a) < number_of(b) + extent_of(b_layout) &&
         number_of(b) < number_of(a) + extent_of(a_layout);
}

// A matrix where the host keeps it.
class Matrix {
 public:
  Matrix(GlobalMemory& memory, const void* address, const MatrixLayout& layout, const char* name)
      : layout_(layout) {
    try {
      data_ = memory.translate(address, extent_of(layout));
    } catch (const CudaViolation& violation) {
      violate(violation.code(), "{} of cublasLtMatmul: {}", name, violation.what());
    }
  }

  double get(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    const std::byte* element = address_of(batch, row, column);
    switch (layout_.type) {
      case CUDA_R_64F:
        return read<double>(element);
      case CUDA_R_32F:
        return read<float>(element);
      case CUDA_R_16F:
        return from_half_bits(read<std::uint16_t>(element));
      default:
        return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element)} << 16U);
    }
  }

  void set(std::int64_t batch, std::int64_t row, std::int64_t column, double value) const {
    const auto write = [&](auto bits) {
      std::memcpy(address_of(batch, row, column), &bits, sizeof(bits));
    };
    const auto narrow = static_cast<float>(value);
    if (layout_.type == CUDA_R_64F) {
      write(value);
    } else if (layout_.type == CUDA_R_32F) {
      write(narrow);
    } else {
      write(layout_.type == CUDA_R_16F ? to_half_bits(narrow) : to_bfloat_bits(narrow));
    }
  }

  // op(X) of one batch, packed in column order.
  template <typename Real>
  std::vector<Real> pack(std::int64_t batch, std::int32_t transpose, bool to_tf32) const {
    const auto [rows, columns] = shape_of(layout_, transpose);
    std::vector<Real> packed(rows * columns);
    for (std::int64_t j = 0; j < layout_.columns; ++j) {
      for (std::int64_t i = 0; i < layout_.rows; ++i) {
        const double value = get(batch, i, j);
        packed[transpose == CUBLAS_OP_N ? i + (j * rows) : j + (i * rows)] =
            to_tf32 ? std::bit_cast<float>(to_tf32_bits(static_cast<float>(value))) : value;
      }
    }
    return packed;
  }

 private:
  template <typename T>
  static T read(const std::byte* element) {
    T value;
    std::memcpy(&value, element, sizeof(value));
    return value;
  }

  std::byte* address_of(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return data_ + (size_of(layout_.type) *
                    (row + (column * layout_.leading) + (batch * layout_.batch_stride)));
  }

  MatrixLayout layout_;
  std::byte* data_ = nullptr;
};

// The product of a[rows, depth] and the column b[depth].
template <typename Real>
std::vector<Real> multiply(const Real* a, const Real* b, std::int64_t rows, std::int64_t depth) {
  std::vector<Real> sums(rows);
  for (std::int64_t k = 0; k < depth; ++k) {
    const Real factor = b[k];
    for (std::int64_t i = 0; i < rows; ++i) {
      sums[i] += a[i + (k * rows)] * factor;
    }
  }
  return sums;
}

// Sums are kept in Real, so that they have the errors that a GPU's have.
template <typename Real>
void run_in(const Matmul& matmul, GlobalMemory& memory) {
  const MatmulProblem& problem = matmul.problem;
  const MatmulOperation& operation = problem.operation;
  const auto [rows, depth] = shape_of(problem.a, operation.transpose_a);
  const Matrix a(memory, matmul.a, problem.a, "A");
  const Matrix b(memory, matmul.b, problem.b, "B");
  const Matrix d(memory, matmul.d, problem.d, "D");
  const Matrix c = matmul.beta == 0 ? d : Matrix(memory, matmul.c, problem.c, "C");
  const MatrixLayout column{.type = problem.d.type, .rows = rows, .columns = 1, .leading = rows};
  const Matrix bias = has_bias(operation) ? Matrix(memory, operation.bias, column, "the bias") : d;
  const bool to_tf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  for (int batch = 0; batch < problem.d.batches; ++batch) {
    const std::vector left = a.pack<Real>(batch, operation.transpose_a, to_tf32);
    const std::vector right = b.pack<Real>(batch, operation.transpose_b, to_tf32);
    for (std::int64_t j = 0; j < problem.d.columns; ++j) {
      const std::vector sums = multiply(left.data(), &right[j * depth], rows, depth);
      for (std::int64_t i = 0; i < rows; ++i) {
        auto value = static_cast<Real>(matmul.alpha * sums[i]);
        if (matmul.beta != 0) {
          value += static_cast<Real>(matmul.beta * c.get(batch, i, j));
        }
        if (has_bias(operation)) {
          value += static_cast<Real>(bias.get(0, i, 0));
        }
        d.set(batch, i, j, value);
      }
    }
  }
}

}  // namespace

void check_problem(const MatmulProblem& problem) {
  const auto& [operation, a, b, c, d] = problem;
  check_layout(a, d.batches, 'A');
  check_layout(b, d.batches, 'B');
  check_layout(c, d.batches, 'C');
  check_layout(d, d.batches, 'D');
  const auto [rows, depth] = shape_of(a, operation.transpose_a);
  const auto [b_depth, columns] = shape_of(b, operation.transpose_b);
  enforce(depth == b_depth && d.rows == rows && d.columns == columns && c.rows == rows &&
              c.columns == columns,
          kInvalid, "the shapes do not agree: [{}, {}] · [{}, {}] + [{}, {}] = [{}, {}]", rows,
          depth, b_depth, columns, c.rows, c.columns, d.rows, d.columns);
  // Batches follow each other, or lie side by side within the leading dimension.
  const std::int64_t side_by_side = ((d.batches - 1) * d.batch_stride) + rows;
  enforce(d.batches == 1 || d.batch_stride >= ((columns - 1) * d.leading) + rows ||
              (d.batch_stride >= rows && side_by_side <= d.leading),
          kInvalid, "the batches of D overlap");
  enforce(are_types_supported(problem), kUnsupported, "no kernel takes these types");
}

void check_addresses(const Matmul& matmul, const std::array<std::uint32_t, 4>& alignments) {
  const auto& [operation, a, b, c, d] = matmul.problem;
  const bool reads_c = matmul.beta != 0;
  enforce(matmul.a != nullptr && matmul.b != nullptr && matmul.d != nullptr &&
              (matmul.c != nullptr || !reads_c) &&
              (operation.bias != nullptr || !has_bias(operation)),
          kInvalid, "an operand is null");
  const std::array<const void*, 4> addresses{matmul.a, matmul.b, matmul.c, matmul.d};
  const std::array types{a.type, b.type, c.type, d.type};
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    const auto alignment = std::max<std::uint64_t>(alignments[i], size_of(types[i]));
    enforce(number_of(addresses[i]) % alignment == 0, kUnsupported,
            "the algorithm needs {} aligned to {} bytes", "ABCD"[i], alignment);
  }
  enforce(!has_bias(operation) || number_of(operation.bias) % kBiasAlignment == 0, kUnsupported,
          "the algorithm needs the bias aligned to {} bytes", kBiasAlignment);
  enforce(!overlap(matmul.d, d, matmul.a, a) && !overlap(matmul.d, d, matmul.b, b), kInvalid,
          "D overlaps A or B");
  enforce(matmul.c == matmul.d ? c == d : !reads_c || !overlap(matmul.d, d, matmul.c, c), kInvalid,
          "D overlaps C, and is not the same matrix");
}

void run_matmul(const Matmul& matmul, GlobalMemory& memory) {
  if (matmul.problem.operation.compute == CUBLAS_COMPUTE_64F) {
    run_in<double>(matmul, memory);
  } else {
    run_in<float>(matmul, memory);
  }
}

}  // namespace mxc::emulator
