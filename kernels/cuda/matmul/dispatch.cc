// Gives a product to cuBLASLt, or else to the tiled kernel.
//
// A row-major matrix is its own transpose in column-major order, so cuBLASLt computes
// resultᵀ = rightᵀ · leftᵀ: its A is the right factor, and its bias runs along our columns.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/matmul/arguments.h"
#include "kernels/cuda/matmul/blas.h"
#include "kernels/cuda/matmul/tiled_product.h"

namespace mxc::cuda {
namespace {

constexpr std::int64_t kLargestDimension = std::numeric_limits<std::int32_t>::max();
// The batch becomes a grid's third axis. A power of two keeps each part as aligned as the first.
constexpr std::int64_t kLargestBatch = 32768;
// Kernels of cuBLASLt read the bias in vectors, whatever address their heuristic was shown.
constexpr std::uint32_t kBiasAlignment = 16;
// Where a batch takes several calls, each must have this many multiplications to be worth a launch.
constexpr double kLeastWorkOfACall = 1 << 20;

// Or 0 for a type that cuBLASLt is not given.
std::int64_t element_bytes(DType dtype) {
  switch (dtype) {
    case DType::kF16:
    case DType::kBF16:
      return 2;
    case DType::kF32:
      return 4;
    case DType::kF64:
      return 8;
    default:
      return 0;
  }
}

// cuBLASLt tells apart alignments up to 256 bytes.
std::uint32_t alignment_of(const std::byte* address) {
  const auto bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address)) | 256U;
  return bits & (~bits + 1);
}

// Nothing unless the rows or the columns are contiguous, in order, and apart. The stride of an axis
// of length 1 means nothing.
std::optional<Gemm::Matrix> as_matrix(const ProductFactor& factor, std::int64_t rows,
                                      std::int64_t columns) {
  const auto fits = [](std::int64_t leading, std::int64_t length) {
    return leading >= length && leading <= kLargestDimension;
  };
  if (const std::int64_t leading = rows == 1 ? columns : factor.row_stride;
      (columns == 1 || factor.column_stride == 1) && fits(leading, columns)) {
    return Gemm::Matrix{.transposed = false, .leading = leading};
  }
  if (const std::int64_t leading = columns == 1 ? rows : factor.column_stride;
      (rows == 1 || factor.row_stride == 1) && fits(leading, rows)) {
    return Gemm::Matrix{.transposed = true, .leading = leading};
  }
  return std::nullopt;
}

// One matrix of the batch, without its alignments.
std::optional<Gemm> as_gemm(const ProductArguments& product) {
  const std::optional<Gemm::Matrix> a = as_matrix(product.right, product.depth, product.columns);
  const std::optional<Gemm::Matrix> b = as_matrix(product.left, product.rows, product.depth);
  const std::uint32_t bias_alignment = product.bias != nullptr ? alignment_of(product.bias) : 0;
  if (element_bytes(product.dtype) == 0 || product.depth == 0 || !a || !b ||
      std::max({product.rows, product.depth, product.columns}) > kLargestDimension ||
      bias_alignment % kBiasAlignment != 0) {
    return std::nullopt;
  }
  return Gemm{.dtype = product.dtype,
              .tf32 = product.tf32,
              .m = product.columns,
              .n = product.rows,
              .k = product.depth,
              .a = *a,
              .b = *b,
              .d = {.leading = product.columns},
              .has_c = product.residual != nullptr,
              .bias_alignment = bias_alignment};
}

// cuBLASLt steps along one axis of the batch, the longest. Each index of the others takes a call.
class BatchedCalls {
 public:
  BatchedCalls(const ProductArguments& product, const Gemm& gemm, Queue& queue)
      : product_(&product), gemm_(gemm), queue_(&queue), axes_(product.batch) {
    std::ranges::swap(axes_.front(), *std::ranges::max_element(axes_, {}, &Axis::length));
  }

  bool suit_cublaslt() const {
    const Axis& axis = axes_.front();
    const double work = static_cast<double>(gemm_.m) * static_cast<double>(gemm_.n) *
                        static_cast<double>(gemm_.k) * static_cast<double>(axis.length);
    return axis.left_stride >= 0 && axis.right_stride >= 0 &&
           (product_->batch_rank <= 1 || work >= kLeastWorkOfACall);
  }

  bool run() const {
    return run_from(std::max(product_->batch_rank - 1, 0), {.a = product_->right.elements,
                                                            .b = product_->left.elements,
                                                            .bias = product_->bias,
                                                            .c = product_->residual,
                                                            .d = product_->result});
  }

 private:
  using Axis = ProductBatchAxis;

  // Everything along the axes up to this one.
  bool run_from(int level, const GemmAddresses& first) const {
    const Axis& axis = axes_.at(level);
    for (std::int64_t index = 0; index < axis.length; index += level == 0 ? kLargestBatch : 1) {
      const GemmAddresses addresses = advance(first, axis, index);
      if (!(level == 0 ? call(addresses, std::min(axis.length - index, kLargestBatch))
                       : run_from(level - 1, addresses))) {
        return false;
      }
    }
    return true;
  }

  GemmAddresses advance(GemmAddresses addresses, const Axis& axis, std::int64_t index) const {
    const std::int64_t bytes = index * element_bytes(gemm_.dtype);
    addresses.a += bytes * axis.right_stride;
    addresses.b += bytes * axis.left_stride;
    addresses.c += addresses.c != nullptr ? bytes * axis.result_stride : 0;
    addresses.d += bytes * axis.result_stride;
    return addresses;
  }

  bool call(const GemmAddresses& addresses, std::int64_t batch) const {
    Gemm gemm = gemm_;
    gemm.batch = static_cast<std::int32_t>(batch);
    gemm.a.batch_stride = axes_.front().right_stride;
    gemm.b.batch_stride = axes_.front().left_stride;
    gemm.d.batch_stride = axes_.front().result_stride;
    gemm.a.alignment = alignment_of(addresses.a);
    gemm.b.alignment = alignment_of(addresses.b);
    gemm.d.alignment = std::min(alignment_of(addresses.c), alignment_of(addresses.d));
    return queue_->blas().run(gemm, addresses, queue_->stream());
  }

  const ProductArguments* product_;
  Gemm gemm_;
  Queue* queue_;
  std::array<Axis, ProductArguments::kMostBatchAxes> axes_;
};

}  // namespace

// The result overlaps no operand, so it does no harm if cuBLASLt gives up halfway through a batch.
void enqueue(const ProductArguments& arguments, Queue& queue) {
  if (const std::optional<Gemm> gemm = as_gemm(arguments)) {
    if (const BatchedCalls calls(arguments, *gemm, queue); calls.suit_cublaslt() && calls.run()) {
      return;
    }
  }
  queue.note_stand_in(ProductArguments::kTiledKernel);
  enqueue_tiled_product(arguments, queue);
}

}  // namespace mxc::cuda
