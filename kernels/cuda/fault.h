// How a kernel reports an input that it cannot take.
#pragma once

#include <cstdint>

namespace mxc::cuda {

enum class FaultKind : std::uint8_t { kNone, kIndexOutOfRange, kDivisionByZero, kBadStarts };

// In device memory, one for each stream. The first kernel to claim it fills it in.
struct FaultRecord {
  std::uint32_t kind = 0;  // A FaultKind, in a word for the sake of atomics.
  std::uint32_t step = 0;
  std::int64_t index = 0;   // For bad starts, the most rows that a sequence may have.
  std::int64_t length = 0;  // Of the table, or the rows that the starts should divide.
  std::uint32_t operand = 0;
};

struct FaultSite {
  FaultRecord* record = nullptr;
  std::uint32_t step = 0;
  std::uint32_t operand = 1;  // Which of the node's operands holds the indices.
};

}  // namespace mxc::cuda
