// The launches that work along an axis: norms, softmax, reductions and scans.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/fault.h"
#include "kernels/cuda/reduction/typed_pointer.h"
#include "kernels/cuda/simt/divisor.h"
#include "kernels/cuda/simt/strided_index.h"

namespace mxc::cuda {

class Queue;

using NormRowIndex = BasicStridedIndex<3>;
inline constexpr int kMostNormTerms = 6;

// One addend of the rows that are normalised. `rows` leads to each one's row of `data`; for a
// lookup, to the index that names that row.
struct NormTerm {
  TypedInput data;
  TypedInput indices;
  NormRowIndex rows;
  std::int64_t table_rows = 0;
  FaultSite fault_site;
};

// result = norm(Σ terms) · scale + shift, on f16, bf16 and f32 in any mix.
struct NormArguments {
  static constexpr std::string_view kName = "norm";

  std::array<NormTerm, kMostNormTerms> terms;
  int term_count = 0;
  TypedInput scale;  // May be null, like `shift`, `result_copy` and `sum`.
  TypedInput shift;
  TypedOutput result;
  TypedOutput result_copy;  // In another type.
  TypedOutput sum;
  int rows = 0;
  int length = 0;
  float epsilon = 0;
  bool centered = false;  // A layer norm, rather than an RMS norm.
};
void enqueue(const NormArguments& arguments, Queue& queue);

// A dense tensor as [outer, length, inner]. A line is the `length` elements at one outer and inner
// position.
struct AxisLines {
  constexpr std::int64_t start_of(int line) const {
    const auto [outer, position] = inner.divide(line);
    return (std::int64_t{outer} * length * inner.value()) + position;
  }

  int count = 0;
  int length = 0;
  Divisor inner;
};

struct SoftmaxArguments {
  static constexpr std::string_view kName = "softmax";

  TypedInput x;
  TypedOutput result;
  AxisLines lines;
};
void enqueue(const SoftmaxArguments& arguments, Queue& queue);

struct ArgReduceArguments {
  static constexpr std::string_view kName = "arg_reduce";

  TypedInput x;
  std::int64_t* result = nullptr;
  AxisLines lines;
  Reduction kind = Reduction::kMax;
  bool last_of_ties = false;
};
void enqueue(const ArgReduceArguments& arguments, Queue& queue);

struct ArgSortArguments {
  static constexpr std::string_view kName = "arg_sort";
  // Lines that are longer than the first run need scratch: two entries for each element.
  static constexpr int kFirstRun = 32;
  static constexpr int kEntryBytes = 16;

  TypedInput x;
  std::int64_t* result = nullptr;
  std::byte* scratch = nullptr;
  AxisLines lines;
  bool descending = false;
};
void enqueue(const ArgSortArguments& arguments, Queue& queue);

struct ScanArguments {
  static constexpr std::string_view kName = "scan";

  TypedInput x;
  TypedOutput result;
  AxisLines lines;
  Reduction kind = Reduction::kSum;
};
void enqueue(const ScanArguments& arguments, Queue& queue);

// result[part, kept position] combines x over that part of the reduced positions.
struct ReduceArguments {
  static constexpr std::string_view kName = "reduce";

  TypedInput x;
  TypedOutput result;  // It is a float if x is.
  StridedIndex kept;
  StridedIndex reduced;
  int totals = 0;  // The number of kept positions,
  int length = 0;  // and of reduced ones.
  int parts = 1;
  int part_length = 0;
  Reduction kind = Reduction::kSum;
  std::int64_t count = 0;  // What a mean divides by.
};
void enqueue(const ReduceArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
