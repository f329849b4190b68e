// Turns the sums of a tile into results.
//
// The sums pass through shared memory, after which neighbouring threads hold neighbouring columns
// and their accesses to the residual and the result coalesce.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/gemm/multiplier.cuh"
#include "kernels/cuda/gemm/tile.cuh"
#include "kernels/cuda/simt/activation.cuh"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda::gemm {

// The columns that a thread takes at once, where the addresses allow it.
inline constexpr int kResultVector = 4;

struct alignas(kVectorBytes) RowFacts {
  std::int64_t offset;  // Of the row's pixel in the result; negative if it has none.
  float scale;
  std::int32_t zero_point;
};

// In shared memory: the sums, and then a RowFacts for each row.
template <typename Tile>
struct SharedResults {
  // Four rows of an mma.sync's sums, which half a warp stores at once, then cover all banks.
  static constexpr int kPitch = Tile::kSide + kMmaColumns;
  static constexpr int kSumBytes = Tile::kSide * kPitch * sizeof(float);
  static constexpr int kBytes = kSumBytes + (Tile::kSide * sizeof(RowFacts));

  template <typename Sum>
  static MXC_DEVICE Sum* at(int row, int column) {
    return reinterpret_cast<Sum*>(shared_memory()) + (row * kPitch) + column;
  }
  static MXC_DEVICE RowFacts* facts(int row) {
    return reinterpret_cast<RowFacts*>(shared_memory() + kSumBytes) + row;
  }
};

template <typename Tile, typename Sum>
MXC_DEVICE void share_sums(const Sums<Tile, Sum>& sums) {
#pragma unroll
  for (int m = 0; m < 2 * Tile::kMmasDown; ++m) {
#pragma unroll
    for (int j = 0; j < Tile::kMmasAcross; ++j) {
      const Accumulator<Sum>& four = sums[m / 2][j];
      store_vector(SharedResults<Tile>::template at<Sum>(
                       Tile::warp_row() + lane_row() + (m * (kMmaRows / 2)),
                       Tile::warp_column() + lane_column() + (j * kMmaColumns)),
                   Vector<Sum, 2>{{four[m % 2 * 2], four[(m % 2 * 2) + 1]}});
    }
  }
}

// Calls `visitor.operator()<T>()`, where T holds an element of the result.
template <typename Operand, typename Visitor>
MXC_DEVICE void visit_result(DType dtype, const Visitor& visitor) {
  if constexpr (!kIsQuantized<Operand>) {
    visitor
        .template operator()<std::conditional_t<std::is_same_v<Operand, Tf32>, float, Operand>>();
  } else if (dtype == DType::kF32) {
    visitor.template operator()<float>();
  } else if (dtype == DType::kF16) {
    visitor.template operator()<Half>();
  } else {
    visitor.template operator()<BFloat>();
  }
}

MXC_DEVICE std::int32_t input_zero_point(const GemmArguments& product, int row) {
  const RowNumbers& zero_points = product.quantization.input_zero_points;
  if (zero_points.data == nullptr) {
    return 0;
  }
  const int byte =
      std::to_integer<int>(load(zero_points.data + (std::int64_t{row} * zero_points.stride)));
  return product.input_dtype == DType::kI8 && byte >= 128 ? byte - 256 : byte;
}

MXC_DEVICE const std::int32_t* weight_sums_of(const GemmArguments& product, const Place& place) {
  return product.quantization.weight_sums + (std::int64_t{place.matrix} * product.columns);
}

template <typename Operand, typename T>
MXC_DEVICE RowFacts facts_of(int row, const GemmArguments& product, const Place& place) {
  RowFacts facts{.offset = -1, .scale = 1.0f, .zero_point = 0};
  if (row >= product.rows) {
    return facts;
  }
  const Coordinates position = split_index(row, product, &Axis::positions);
  std::int64_t pixel = position.outer;
#pragma unroll
  for (int i = 0; i < kAxes; ++i) {
    const Axis& axis = product.axes[i];
    const int coordinate =
        (position.along[i] * axis.phase_count.value()) + place.phase[i] + axis.output_origin;
    if (!is_within(coordinate, axis.output)) {
      return facts;
    }
    pixel = (pixel * axis.output) + coordinate;
  }
  facts.offset = pixel * product.groups * product.columns;
  if constexpr (kIsQuantized<Operand>) {
    const RowNumbers& scales = product.quantization.input_scales;
    facts.scale = to_float(
        load(reinterpret_cast<const T*>(scales.data) + (std::int64_t{row} * scales.stride)));
    facts.zero_point = input_zero_point(product, row);
  }
  return facts;
}

// One thread's part: the same kWidth columns of several rows.
template <typename Tile, typename Operand, typename Sum, typename T, int kWidth>
class ResultWriter {
 public:
  MXC_DEVICE ResultWriter(const GemmArguments& product, const Place& place)
      : product_(&product),
        place_(&place),
        first_row_(thread_index() / kThreadsInRow),
        column_(thread_index() % kThreadsInRow * kWidth),
        channel_((place.group * product.columns) + place.column + column_) {}

  MXC_DEVICE void write() const {
    if (place_->column + column_ < product_->columns) {
      add_terms();
      activate_and_store();
    }
  }

 private:
  using Shared = SharedResults<Tile>;
  using Floats = Vector<float, kWidth>;

  static constexpr int kThreadsInRow = Tile::kSide / kWidth;
  static constexpr int kRowGap = Tile::kThreads / kThreadsInRow;
  // So many rows of the residual are in flight at once.
  static constexpr int kBatch = std::min(Tile::kSide / kRowGap, kWidth > 1 ? 8 : 4);

  struct ColumnFacts {
    Floats bias;
    Floats scales;
    Vector<std::int32_t, kWidth> sums;
  };

  MXC_DEVICE ColumnFacts column_facts() const {
    ColumnFacts facts{};
    if (product_->bias != nullptr) {
      facts.bias = load_floats<kWidth>(reinterpret_cast<const T*>(product_->bias) + channel_);
    }
    if constexpr (kIsQuantized<Operand>) {
      facts.scales = load_vector<kWidth>(product_->quantization.weight_scales + channel_);
      facts.sums =
          load_vector<kWidth>(weight_sums_of(*product_, *place_) + place_->column + column_);
    }
    return facts;
  }

  // Replaces each sum in shared memory with product + bias + residual.
  MXC_DEVICE void add_terms() const {
    const ColumnFacts columns = column_facts();
    const auto* residual = reinterpret_cast<const T*>(product_->residual);
#pragma unroll 1
    for (int first = first_row_; first < Tile::kSide; first += kBatch * kRowGap) {
      std::array<Vector<T, kWidth>, kBatch> residuals{};
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const std::int64_t offset = load(&Shared::facts(first + (i * kRowGap))->offset);
        if (residual != nullptr && offset >= 0) {
          residuals[i] = load_vector<kWidth>(residual + offset + channel_);
        }
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int row = first + (i * kRowGap);
        Floats values = products(row, columns);
#pragma unroll
        for (int j = 0; j < kWidth; ++j) {
          values[j] = values[j] + columns.bias[j] + to_float(residuals[i][j]);
        }
        store_vector(Shared::template at<float>(row, column_), values);
      }
    }
  }

  MXC_DEVICE Floats products(int row, const ColumnFacts& columns) const {
    const Vector<Sum, kWidth> sums = load_vector<kWidth>(Shared::template at<Sum>(row, column_));
    if constexpr (kIsQuantized<Operand>) {
      const RowFacts facts = load(Shared::facts(row));
      Floats values;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
        Sum centred = sums[j];
        if constexpr (std::is_integral_v<Sum>) {
          centred = subtract_product(centred, facts.zero_point, columns.sums[j]);
        }
        values[j] = static_cast<float>(centred) * facts.scale * columns.scales[j];
      }
      return values;
    } else {
      return sums;
    }
  }

  // A loop of its own, so that the activations' long code is there once.
  MXC_DEVICE void activate_and_store() const {
#pragma unroll 1
    for (int row = first_row_; row < Tile::kSide; row += kRowGap) {
      const std::int64_t offset = load(&Shared::facts(row)->offset);
      Floats values = load_vector<kWidth>(Shared::template at<float>(row, column_));
      if (product_->activation == Activation::kRelu) {
        activate_all(Activation::kRelu, values);
      } else if (product_->activation != Activation::kNone) {
        activate_all(product_->activation, values);
      }
      if (offset >= 0) {
        store_floats(reinterpret_cast<T*>(product_->result) + offset + channel_, values);
      }
    }
  }

  static MXC_DEVICE void activate_all(Activation activation, Floats& values) {
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      values[j] = activate(activation, values[j]);
    }
  }

  const GemmArguments* product_;
  const Place* place_;
  int first_row_;
  int column_;   // In the tile.
  int channel_;  // Of the result.
};

// The block's shared memory must be free. Integer sums still hold the term of the input's zero
// point; float sums of a quantised product do not.
template <typename Tile, typename Operand, typename Sum>
MXC_DEVICE void write_results(const Sums<Tile, Sum>& sums, const GemmArguments& product,
                              const Place& place, bool in_vectors) {
  share_sums<Tile, Sum>(sums);
  visit_result<Operand>(product.result_dtype, [&]<typename T>() {
    if (thread_index() < Tile::kSide) {
      store(SharedResults<Tile>::facts(thread_index()),
            facts_of<Operand, T>(place.row + thread_index(), product, place));
    }
    sync_block();
    if (in_vectors) {
      ResultWriter<Tile, Operand, Sum, T, kResultVector>(product, place).write();
    } else {
      ResultWriter<Tile, Operand, Sum, T, 1>(product, place).write();
    }
  });
}

}  // namespace mxc::cuda::gemm
