#include "kernels/cpu/matmul/matmul.h"

#include <array>
#include <optional>

#include "ir/folding.h"
#include "ir/ops/matmul.h"
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/operands.h"
#include "kernels/cpu/matmul/packed_constant.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/support/strided_reader.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// How much of a right operand is packed at once while running; it is then read from the L2 cache.
constexpr std::int64_t kPackedBlockFloats = 32 * 1024;

struct Options {
  static Options of(const Node& node) {
    if (node.is(ops::kMatmul)) {
      return {};
    }
    return {.transposed = node.get(attr::kTransposedWeight),
            .activation = node.get(attr::kActivation)};
  }

  // The matrix in the last two axes of the right operand.
  StridedMatrix matrix(const float* data, std::span<const std::int64_t> strides) const {
    const auto last = strides.last<2>();
    return {.data = data,
            .row_stride = last[transposed ? 1 : 0],
            .column_stride = last[transposed ? 0 : 1]};
  }

  StridedMatrix dense_matrix(const float* data, std::int64_t depth, std::int64_t columns) const {
    return matrix(data, std::array<std::int64_t, 2>{transposed ? depth : columns, 1});
  }

  bool transposed = false;
  Activation activation = Activation::kNone;
};

// A product with one constant matrix.
class Linear {
 public:
  Linear(const Simd& simd, Options options, const PackedConstant& weight,
         const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        options_(options),
        weight_(&weight),
        depth_(signature.operand(0).shape.back()),
        columns_(signature.result().shape.back()),
        rows_(signature.result().size() / columns_),
        panels_(scratch.per_thread<float>(unpacked_scratch_size(simd, depth_, columns_))) {}

  void operator()(const Launch& launch) const {
    Product product{.a = {.data = launch.operand<float>(0), .stride = depth_},
                    .c = {.data = launch.result<float>(), .stride = columns_},
                    .rows = rows_,
                    .depth = depth_,
                    .columns = columns_,
                    .epilogue = epilogue_of(launch, columns_, options_.activation)};
    if (const std::optional<Tensor> stored = weight_->elements_at_first_use()) {
      const auto* elements = reinterpret_cast<const float*>(stored->data());
      multiply_unpacked_in_parallel(*simd_, launch, product,
                                    options_.dense_matrix(elements, depth_, columns_), panels_);
      stored->release_pages();
    } else {
      product.packed_b = weight_->data(launch);
      multiply_in_parallel(*simd_, launch, product);
    }
  }

 private:
  const Simd* simd_;
  Options options_;
  const PackedConstant* weight_;
  std::int64_t depth_;
  std::int64_t columns_;
  std::int64_t rows_;
  ScratchArray<float> panels_;
};

// One packed matrix after another. A part is some panels of one of them.
PackedConstant pack_matrices(const Constant& weight, Options options,
                             const KernelContext& context) {
  constexpr std::int64_t kPartColumns = 128;
  const Simd& simd = context.simd;
  const std::span shape(weight.shape());
  const std::int64_t count = element_count(shape.first(shape.size() - 2));
  const std::int64_t depth = shape.last<2>()[options.transposed ? 1 : 0];
  const std::int64_t columns = shape.last<2>()[options.transposed ? 0 : 1];
  const std::int64_t size = packed_size(simd, depth, columns);
  const std::int64_t step = round_up(kPartColumns, simd.panel_width);
  const std::int64_t parts_of_each = ceil_div(columns, step);
  const auto fill = [=, &simd](const void* elements, Range parts, float* packed) {
    for (std::int64_t part = parts.begin; part < parts.end; ++part) {
      const std::int64_t index = part / parts_of_each;
      const std::int64_t column = part % parts_of_each * step;
      const StridedMatrix matrix = options.dense_matrix(
          static_cast<const float*>(elements) + (index * depth * columns), depth, columns);
      pack_from_memory(simd, part_of(matrix, 0, column), depth, std::min(step, columns - column),
                       packed + (index * size) + (column * depth));
    }
  };
  return {context,
          weight,
          {.format = options.transposed ? "transposed panels" : "panels",
           .size = checked_multiply(count, size),
           .parts = checked_multiply(count, parts_of_each),
           .fill = fill}};
}

// With one matrix on the right, the left operand is dense and all its leading axes count as rows.
Layout as_matrices(const Layout& left, const Signature& signature) {
  if (signature.operand(1).rank() > 2) {
    return left;
  }
  const std::int64_t rows = element_count(std::span(left.shape).first(left.rank() - 1));
  return {.shape = {rows, left.shape.back()}, .strides = {left.shape.back(), 1}};
}

class BatchedProduct {
 public:
  // Without a `weight`, the right operand is packed while running.
  BatchedProduct(const Simd& simd, Options options, const std::optional<PackedConstant>& weight,
                 const Signature& signature, ScratchPlan& scratch)
      : simd_(&simd),
        options_(options),
        weight_(weight ? &*weight : nullptr),
        left_(as_matrices(signature.operand(0), signature)),
        right_(signature.operand(1)),
        rows_(left_.shape[left_.rank() - 2]),
        depth_(left_.shape.back()),
        columns_(signature.result().shape.back()),
        batches_(signature.result().size() / (rows_ * columns_)),
        left_batches_(batch_reader(left_, signature.result())),
        right_batches_(batch_reader(right_, signature.result())),
        grid_(BlockGrid(simd, rows_, columns_, shares_of_each(batches_, signature.threads))
                  .with_columns(ceil_div(kPackedBlockFloats, depth_ + 1))),
        packed_(scratch.per_thread<float>(packed_size(simd, depth_, grid_[0].columns.size()))) {}

  void operator()(const Launch& launch) const {
    const float* weight = weight_ != nullptr ? weight_->data(launch) : nullptr;
    const std::int64_t cost = product_cost(*simd_, rows_, depth_, columns_) / grid_.size();
    parallel_for(launch, batches_ * grid_.size(), cost, [&](Range tasks, int thread) {
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t batch = task / grid_.size();
        const Block block = grid_[task % grid_.size()];
        Product product = product_of(launch, weight, batch).part(block);
        if (weight == nullptr) {
          product.packed_b = pack_columns(launch, thread, batch, block.columns);
        }
        multiply(*simd_, product);
      }
    });
  }

 private:
  static StridedReader batch_reader(const Layout& matrices, const Layout& result) {
    const std::int64_t batch_rank = matrices.rank() > 2 ? result.rank() - 2 : 0;
    return {axes_of(matrices, 0, matrices.rank() - 2), axes_of(result, 0, batch_rank).shape};
  }

  // Where there is no weight, the right operand is left for the caller to fill in.
  Product product_of(const Launch& launch, const float* weight, std::int64_t batch) const {
    const std::int64_t matrix = right_batches_.offset_of(batch) / std::max(depth_ * columns_, 1L);
    return {.a = {.data = launch.operand<float>(0) + left_batches_.offset_of(batch),
                  .stride = left_.strides[left_.rank() - 2]},
            .packed_b = weight != nullptr
                            ? weight + (matrix * packed_size(*simd_, depth_, columns_))
                            : nullptr,
            .c = {.data = launch.result<float>() + (batch * rows_ * columns_), .stride = columns_},
            .rows = rows_,
            .depth = depth_,
            .columns = columns_,
            .epilogue = epilogue_of(launch, columns_, options_.activation)};
  }

  const float* pack_columns(const Launch& launch, int thread, std::int64_t batch,
                            Range columns) const {
    const StridedMatrix right =
        options_.matrix(launch.operand<float>(1) + right_batches_.offset_of(batch), right_.strides);
    pack(*simd_, part_of(right, 0, columns.begin), depth_, columns.size(),
         packed_.in(launch, thread));
    return packed_.in(launch, thread);
  }

  const Simd* simd_;
  Options options_;
  const PackedConstant* weight_;
  Layout left_;
  Layout right_;
  std::int64_t rows_;
  std::int64_t depth_;
  std::int64_t columns_;
  std::int64_t batches_;
  StridedReader left_batches_;
  StridedReader right_batches_;
  BlockGrid grid_;
  ScratchArray<float> packed_;
};

Kernel make(const Node& node, const KernelContext& context) {
  const Options options = Options::of(node);
  const bool one_matrix = node.operand(1)->rank() == 2;
  const Constant* constant = constant_of(node.operand(1));
  const std::optional<PackedConstant> weight =
      constant != nullptr ? std::optional(pack_matrices(*constant, options, context))
                          : std::nullopt;
  const std::vector access{one_matrix ? Access::kDense : Access::kRows,
                           weight ? Access::kPacked : Access::kStrided};
  if (weight && one_matrix) {
    return {.name = "gemm",
            .access = access,
            .prepare = prepare_as<Linear>(std::cref(context.simd), options, *weight)};
  }
  return {.name = "batched_gemm",
          .access = access,
          .prepare = prepare_as<BatchedProduct>(std::cref(context.simd), options, weight)};
}

}  // namespace

const KernelFactory kMatmulKernel{.refusal = refuse_unless_f32, .make = make};

}  // namespace mxc::cpu
