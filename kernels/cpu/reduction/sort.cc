#include "kernels/cpu/reduction/sort.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "ir/ops/sort.h"
#include "kernels/cpu/support/scratch.h"
#include "kernels/cpu/system/parallel.h"

namespace mxc::cpu {
namespace {

// Maps an element to an unsigned number of the same order. It works on the bits, since arithmetic
// would take a subnormal for zero.
class SortKey {
 public:
  explicit SortKey(DType dtype) : dtype_(dtype), width_(byte_width(dtype)) {
    if (is_float(dtype)) {
      const Tensor infinity =
          Tensor::from(dtype, {}, std::vector{std::numeric_limits<double>::infinity()});
      infinity_ = bits_at(infinity.data(), 0);
    }
  }

  std::uint64_t operator()(const std::byte* elements, std::int64_t index) const {
    const std::uint64_t bits = bits_at(elements, index);
    if (!is_float(dtype_)) {
      return dtype_ >= DType::kI8 && dtype_ <= DType::kI64 ? bits ^ kSign : bits;
    }
    const std::uint64_t magnitude = bits & ~kSign;
    if (magnitude > infinity_) {
      return std::numeric_limits<std::uint64_t>::max();
    }
    return bits == magnitude ? kSign + magnitude : kSign - magnitude;
  }

 private:
  static constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;

  // In the high bytes.
  std::uint64_t bits_at(const std::byte* elements, std::int64_t index) const {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t bits = 0;
    std::memcpy(&bits, elements + (index * width_), width_);
    return bits << static_cast<unsigned>(64 - (8 * width_));
  }

  DType dtype_;
  std::int64_t width_;
  std::uint64_t infinity_ = 0;
};

class ArgSort {
 public:
  ArgSort(const Node* node, const Signature& signature, ScratchPlan& scratch)
      : key_(signature.operand(0).dtype),
        descending_(node->get(attr::kDescending)),
        split_(split_at(signature.operand(0).shape, node->get(attr::kAxis))),
        entries_(scratch.per_thread<Entry>(split_.length)) {}

  void operator()(const Launch& launch) const {
    constexpr std::int64_t kCyclesOfElement = 64;
    parallel_for(launch, split_.outer * split_.inner, split_.length * kCyclesOfElement,
                 [&](Range lines, int thread) {
                   for (std::int64_t line = lines.begin; line < lines.end; ++line) {
                     sort_line(launch, line, entries_.in(launch, thread));
                   }
                 });
  }

 private:
  using Entry = std::pair<std::uint64_t, std::int64_t>;

  void sort_line(const Launch& launch, std::int64_t line, Entry* entries) const {
    const std::int64_t first =
        (line / split_.inner * split_.length * split_.inner) + (line % split_.inner);
    for (std::int64_t i = 0; i < split_.length; ++i) {
      const std::uint64_t key = key_(launch.operand(0), first + (i * split_.inner));
      entries[i] = {descending_ ? ~key : key, i};
    }
    std::sort(entries, entries + split_.length);
    for (std::int64_t i = 0; i < split_.length; ++i) {
      launch.result<std::int64_t>()[first + (i * split_.inner)] = entries[i].second;
    }
  }

  SortKey key_;
  bool descending_;
  AxisSplit split_;
  ScratchArray<Entry> entries_;
};

Kernel make_arg_sort(const Node& node, const KernelContext& /*context*/) {
  return {.name = "lines", .prepare = prepare_as<ArgSort>(&node)};
}

}  // namespace

const KernelFactory kArgSortKernel{.refusal = never_refuse, .make = make_arg_sort};

}  // namespace mxc::cpu
