#include "kernels/cpu/movement/assembly.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "ir/ops/assembly.h"
#include "kernels/cpu/support/strided_reader.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// Copies a view of floats whose contiguous axis is not its last, in tiles of those two axes.
// Element by element, each read would fetch a cache line of its own.
class TransposingCopy {
 public:
  // The contiguous axis, if there is one and it is worth the tiles.
  static std::optional<std::int64_t> axis_of(const Layout& view) {
    constexpr std::int64_t kShortest = 8;
    if (view.dtype != DType::kF32 || view.rank() < 2 || view.shape.back() < kShortest ||
        view.strides.back() < kShortest) {
      return std::nullopt;
    }
    for (std::int64_t axis = 0; axis + 1 < view.rank(); ++axis) {
      if (view.strides[axis] == 1 && view.shape[axis] >= kShortest) {
        return axis;
      }
    }
    return std::nullopt;
  }

  TransposingCopy(const Simd& simd, const Layout& view, std::int64_t axis)
      : simd_(&simd),
        rows_(view.shape.back()),
        columns_(view.shape[axis]),
        planes_(view.size() / (rows_ * columns_)),
        from_stride_(view.strides.back()),
        to_stride_(dense_strides(view.shape)[axis]),
        from_planes_(planes_of(view, axis)),
        to_planes_(planes_of(Layout::dense(view.dtype, view.shape), axis)) {}

  void operator()(const Launch& launch) const {
    const std::int64_t across = ceil_div(columns_, kSide);
    const std::int64_t tiles = ceil_div(rows_, kSide) * across;
    const std::int64_t cost = std::min(rows_, kSide) * std::min(columns_, kSide);
    parallel_for(launch, planes_ * tiles, cost, [&](Range tasks, int /*thread*/) {
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        copy_tile(launch, task / tiles, task % tiles / across * kSide, task % across * kSide);
      }
    });
  }

 private:
  static constexpr std::int64_t kSide = 128;

  static Layout planes_of(Layout layout, std::int64_t axis) {
    layout.shape[axis] = layout.shape.back() = 1;
    return layout;
  }

  void copy_tile(const Launch& launch, std::int64_t plane, std::int64_t top,
                 std::int64_t left) const {
    const float* from = launch.operand<float>(0) + from_planes_.offset_of(plane);
    float* to = launch.result<float>() + to_planes_.offset_of(plane);
    simd_->transpose({.data = from + (top * from_stride_) + left, .stride = from_stride_},
                     {.data = to + (left * to_stride_) + top, .stride = to_stride_},
                     std::min(kSide, rows_ - top), std::min(kSide, columns_ - left));
  }

  const Simd* simd_;
  // A plane is a matrix with contiguous rows in the view, and its transpose in the result.
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t planes_;
  std::int64_t from_stride_;
  std::int64_t to_stride_;
  StridedReader from_planes_;
  StridedReader to_planes_;
};

PreparedKernel prepare_copy(const Simd& simd, const Signature& signature) {
  if (const std::optional<std::int64_t> axis = TransposingCopy::axis_of(signature.operand(0))) {
    return {.launch = TransposingCopy(simd, signature.operand(0), *axis)};
  }
  const StridedReader reader(signature.operand(0));
  const std::int64_t size = signature.result().size();
  const std::int64_t width = byte_width(signature.result().dtype);
  return {.launch = [=](const Launch& launch) {
    parallel_for(launch, size, 1, [&](Range elements, int /*thread*/) {
      reader.copy(launch.operand(0), elements, launch.result() + (elements.begin * width));
    });
  }};
}

// From the axis on, the result is a row that holds one row of each part after another.
class Concat {
 public:
  Concat(std::int64_t axis, const Signature& signature)
      : size_(signature.result().size()), width_(byte_width(signature.result().dtype)) {
    for (std::size_t i = 0; i < signature.operands.size(); ++i) {
      const Layout& part = signature.operand(i);
      const std::int64_t begin = row_size_;
      row_size_ += axes_of(part, axis, part.rank()).size();
      parts_.push_back(
          {.reader = StridedReader(part), .columns = {.begin = begin, .end = row_size_}});
    }
  }

  void operator()(const Launch& launch) const {
    parallel_for(launch, size_, 1, [&](Range elements, int /*thread*/) {
      for (std::int64_t row = elements.begin / row_size_; row * row_size_ < elements.end; ++row) {
        const std::int64_t first = row * row_size_;
        copy_row(launch, row, {.begin = elements.begin - first, .end = elements.end - first});
      }
    });
  }

 private:
  struct Part {
    StridedReader reader;
    Range columns;
  };

  // `wanted` may reach beyond the row.
  void copy_row(const Launch& launch, std::int64_t row, Range wanted) const {
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Range columns = parts_[i].columns;
      const std::int64_t begin = std::max(columns.begin, wanted.begin);
      const std::int64_t end = std::min(columns.end, wanted.end);
      if (begin < end) {
        const std::int64_t shift = (row * columns.size()) - columns.begin;
        parts_[i].reader.copy(launch.operand(i), {.begin = begin + shift, .end = end + shift},
                              launch.result() + (((row * row_size_) + begin) * width_));
      }
    }
  }

  std::int64_t size_;
  std::int64_t width_;
  std::int64_t row_size_ = 0;
  std::vector<Part> parts_;
};

Kernel make_concat(const Node& node, const KernelContext& /*context*/) {
  return {.name = "runs",
          .access = std::vector(node.operands().size(), Access::kStrided),
          .prepare = [axis = node.get(attr::kAxis)](const Signature& signature) {
            return PreparedKernel{.launch = Concat(axis, signature)};
          }};
}

// Works on rows that begin at the last padded axis. Along it, each position is a chunk of the
// unpadded axes that follow.
class Pad {
 public:
  Pad(const Node& node, const Signature& signature)
      : mode_(node.get(attr::kPadMode)),
        from_(signature.operand(0).shape),
        to_(signature.result().shape),
        before_(evaluate(node.get(attr::kPadsBefore), signature.bindings)),
        width_(byte_width(signature.result().dtype)),
        reader_(signature.operand(0)),
        fill_(Layout{.dtype = signature.result().dtype}, to_) {
    for (; !to_.empty() && to_.back() == from_.back(); to_.pop_back(), from_.pop_back()) {
      chunk_ *= to_.back();
    }
    if (to_.empty()) {
      from_ = to_ = {1};
      before_ = {0};
    }
    before_.resize(to_.size());
    rows_ = element_count(to_) / to_.back();
  }

  void operator()(const Launch& launch) const {
    parallel_for(launch, rows_, to_.back() * chunk_, [&](Range rows, int /*thread*/) {
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        write_row(launch, row);
      }
    });
  }

 private:
  // The operand's row that a row of the result shows, or -1 for the fill.
  std::int64_t source_row(std::int64_t row) const {
    std::int64_t source = 0;
    std::int64_t stride = 1;
    for (std::int64_t axis = std::ssize(to_) - 2; axis >= 0; row /= to_[axis--]) {
      const std::int64_t index =
          ops::padded_source((row % to_[axis]) - before_[axis], from_[axis], mode_);
      if (index < 0) {
        return -1;
      }
      source += index * stride;
      stride *= from_[axis];
    }
    return source;
  }

  void write_row(const Launch& launch, std::int64_t row) const {
    const std::int64_t source = source_row(row);
    const std::int64_t length = from_.back();
    for (std::int64_t position = 0; position < to_.back();) {
      const std::int64_t index = ops::padded_source(position - before_.back(), length, mode_);
      // The unpadded middle goes in one piece.
      const std::int64_t chunks = position == before_.back() ? std::max(length, 1L) : 1;
      std::byte* to = launch.result() + (((row * to_.back()) + position) * chunk_ * width_);
      if (source < 0 || index < 0) {
        fill_.copy(launch.operand(1), {.end = chunks * chunk_}, to);
      } else {
        const std::int64_t first = ((source * length) + index) * chunk_;
        reader_.copy(launch.operand(0), {.begin = first, .end = first + (chunks * chunk_)}, to);
      }
      position += chunks;
    }
  }

  PadMode mode_;
  Extents from_;
  Extents to_;
  Extents before_;
  std::int64_t width_;
  StridedReader reader_;
  StridedReader fill_;
  std::int64_t chunk_ = 1;
  std::int64_t rows_ = 0;
};

Kernel make_pad(const Node& node, const KernelContext& /*context*/) {
  return {
      .name = "runs", .access = {Access::kStrided}, .prepare = [&node](const Signature& signature) {
        return PreparedKernel{.launch = Pad(node, signature)};
      }};
}

}  // namespace

Kernel make_copy_kernel(const Simd& simd) {
  return {.name = "runs",
          .access = {Access::kStrided},
          .prepare = std::bind_front(prepare_copy, std::cref(simd))};
}

const KernelFactory kConcatKernel{.refusal = never_refuse, .make = make_concat};
const KernelFactory kPadKernel{.refusal = never_refuse, .make = make_pad};

}  // namespace mxc::cpu
