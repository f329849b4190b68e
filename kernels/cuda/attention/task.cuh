// Which queries and keys a block of attention takes.
//
// The host does not know the lengths of packed sequences. So with `size` queries to a block, it
// launches ⌊rows / size⌋ + sequences blocks for each head, and sequence s gets those from
// ⌊start[s] / size⌋ + s on. That is enough for its length, with at most one to spare.
#pragma once

#include <cstdint>

#include "kernels/cuda/attention/attention_arguments.h"
#include "kernels/cuda/simt/faults.cuh"
#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda::attention {

// There is nothing to do unless first_query < query_end.
struct Task {
  int batch = 0;
  int head = 0;
  int first_query = 0;
  int query_end = 0;  // Of the sequence.
  int first_key = 0;
  int keys = 0;
};

constexpr bool is_packed(const AttentionArguments& a) { return a.packing.query_starts != nullptr; }

// For one head of one batch.
constexpr std::int64_t count_query_blocks(const AttentionArguments& a, int size) {
  return is_packed(a) ? (a.queries / size) + a.packing.sequences : (a.queries + size - 1) / size;
}

// The sequences from `first` up to `end`, and their rows.
struct Sequences {
  int first = 0;
  int end = 0;
  std::int64_t first_row = 0;
  std::int64_t row_end = 0;
};

// The search also checks the starts. A block gives up at a start that is not between those that it
// has passed, so no two blocks write one row, and some block meets the first bad start on each
// path. It then has more than one sequence left.
MXC_DEVICE Sequences find_sequence(const AttentionArguments& a, int block, int size) {
  Sequences left{.end = static_cast<int>(a.packing.sequences), .row_end = a.queries};
  while (left.end - left.first > 1) {
    const int middle = (left.first + left.end) / 2;
    const std::int64_t start = load(a.packing.query_starts + middle);
    if (start < left.first_row || start > left.row_end) {
      break;
    }
    if (block < (static_cast<int>(start) / size) + middle) {
      left.end = middle;
      left.row_end = start;
    } else {
      left.first = middle;
      left.first_row = start;
    }
  }
  return left;
}

// Whether a sequence may have the rows from `first` up to `end`, of so many in all.
MXC_DEVICE bool may_hold(const AttentionArguments::Packing& packing, int sequence,
                         std::int64_t first, std::int64_t end, std::int64_t rows) {
  return (sequence == 0 ? first == 0 : first >= 0) &&
         (sequence == packing.sequences - 1 ? end == rows : end <= rows) && first <= end &&
         end - first <= packing.longest;
}

MXC_DEVICE Task find_packed_task(const AttentionArguments& a, int head, int block, int size) {
  const AttentionArguments::Packing& packing = a.packing;
  const auto give_up = [&](std::int64_t rows) {
    report(packing.fault, FaultKind::kBadStarts, packing.longest, rows);
    return Task();
  };
  const Sequences found = find_sequence(a, block, size);
  const int sequence = found.first;
  const std::int64_t first_query = load(packing.query_starts + sequence);
  const std::int64_t query_end = load(packing.query_starts + sequence + 1);
  const std::int64_t first_key = load(packing.key_starts + sequence);
  const std::int64_t key_end = load(packing.key_starts + sequence + 1);
  if (found.end != sequence + 1 ||
      !may_hold(packing, sequence, first_query, query_end, a.queries)) {
    return give_up(a.queries);
  }
  if (!may_hold(packing, sequence, first_key, key_end, a.keys)) {
    return give_up(a.keys);
  }
  const int start = static_cast<int>(first_query);
  return {.head = head,
          .first_query = start + ((block - (start / size) - sequence) * size),
          .query_end = static_cast<int>(query_end),
          .first_key = static_cast<int>(first_key),
          .keys = static_cast<int>(key_end - first_key)};
}

// `block` counts within the head.
MXC_DEVICE Task find_task(const AttentionArguments& a, int batch, int head, int block, int size) {
  if (is_packed(a)) {
    return find_packed_task(a, head, block, size);
  }
  return {.batch = batch,
          .head = head,
          .first_query = block * size,
          .query_end = static_cast<int>(a.queries),
          .keys = static_cast<int>(a.keys)};
}

}  // namespace mxc::cuda::attention
