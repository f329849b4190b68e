// The launches that move elements without looking at them. Results are dense; sizes, strides and
// offsets count elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ir/kinds.h"
#include "kernels/cuda/fault.h"
#include "kernels/cuda/simt/strided_index.h"

namespace mxc::cuda {

class Queue;

// result[i] = source[index.offset(i)]
struct CopyArguments {
  static constexpr std::string_view kName = "copy";
  // A copy cannot be refused, so it has room for every rank that the IR has.
  using Index = BasicStridedIndex<32>;

  const std::byte* source = nullptr;
  std::byte* result = nullptr;
  int element_bytes = 0;
  Index index;
};
void enqueue(const CopyArguments& arguments, Queue& queue);

// For each part: result[start + to.offset(i)] = source[from.offset(i)]
struct ConcatArguments {
  static constexpr std::string_view kName = "concat";
  static constexpr int kMostParts = 12;
  using SourceIndex = BasicStridedIndex<5>;
  using ResultIndex = BasicStridedIndex<2>;

  // It has elements.
  struct Part {
    const std::byte* source = nullptr;
    std::int64_t start = 0;
    SourceIndex from;
    ResultIndex to;
  };

  std::byte* result = nullptr;
  int element_bytes = 0;
  int part_count = 0;
  std::array<Part, kMostParts> parts = {};
};
void enqueue(const ConcatArguments& arguments, Queue& queue);

struct PadArguments {
  static constexpr std::string_view kName = "pad";

  struct Axis {
    std::int64_t before = 0;
    std::int64_t source_length = 0;
    std::int64_t result_length = 0;
  };

  const std::byte* source = nullptr;  // Dense.
  const std::byte* fill = nullptr;
  std::byte* result = nullptr;
  int element_bytes = 0;
  PadMode mode = PadMode::kConstant;
  int rank = 0;                                         // At least 1.
  std::array<Axis, StridedIndex::kCapacity> axes = {};  // The innermost comes first.
};
void enqueue(const PadArguments& arguments, Queue& queue);

// The element of a table that position i names: base.offset(i) + stride · indices[index.offset(i)].
// An index outside [-length, length) is reported.
struct Lookup {
  const std::byte* indices = nullptr;
  DType index_type = DType::kI64;
  std::int64_t length = 0;
  std::int64_t stride = 0;
  FaultSite fault;
  StridedIndex index;
  StridedIndex base;
};

// result[i] = data[lookup(i)]
struct GatherArguments {
  static constexpr std::string_view kName = "gather";

  const std::byte* data = nullptr;
  std::byte* result = nullptr;
  int element_bytes = 0;
  Lookup lookup;
};
void enqueue(const GatherArguments& arguments, Queue& queue);

// result = data, and then result[lookup(i)] = combine(result[lookup(i)], updates[i]) for each i in
// turn. The data and the updates are dense, and the updates are [outer, steps, inner].
struct ScatterArguments {
  static constexpr std::string_view kName = "scatter";

  const std::byte* data = nullptr;
  const std::byte* updates = nullptr;
  std::byte* result = nullptr;
  std::uint64_t* scratch = nullptr;  // A word for each element of the data.
  DType dtype = DType::kF32;
  ScatterMode mode = ScatterMode::kReplace;
  std::int64_t size = 0;
  std::int64_t outer = 0;
  std::int64_t steps = 0;
  std::int64_t inner = 0;
  Lookup lookup;
};
void enqueue(const ScatterArguments& arguments, Queue& queue);

// Writes the bytes that it carries.
struct LiteralArguments {
  static constexpr std::string_view kName = "literal";
  static constexpr int kMostBytes = 512;

  std::byte* result = nullptr;
  int count = 0;
  std::array<std::byte, kMostBytes> bytes = {};
};
void enqueue(const LiteralArguments& arguments, Queue& queue);

// result[i] = i
struct IotaArguments {
  static constexpr std::string_view kName = "iota";

  std::int64_t* result = nullptr;
  std::int64_t size = 0;
};
void enqueue(const IotaArguments& arguments, Queue& queue);

}  // namespace mxc::cuda
