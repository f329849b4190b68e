// What a file may ask of mxc. Each limit is far above what real models need, and keeps a small or
// damaged file from taking the machine's stack, memory or time. docs/limits.md lists them.
//
// Two more are invariants of the IR: kMaxRank in ir/type.h, and kMaxRegionDepth in ir/verifier.h.
// That on the arena is an option of each session; see runtime/session.h.
#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>
#include <utility>

#include "ir/support/error.h"

namespace mxc::limits {

struct Limit {
  // Refuses the input if `amount` is past the limit.
  template <typename Integer>
  void check(Integer amount, std::source_location where = std::source_location::current()) const {
    if (std::cmp_greater(amount, most)) [[unlikely]] {
      throw Error(ErrorKind::kInput, fmt::format("{}; the limit is {} {}", complaint, most, unit),
                  where);
    }
  }

  std::int64_t most = 0;
  std::string_view unit;
  std::string_view complaint;
};

// A sum that must stay within a limit. A negative amount makes room.
class Tally {
 public:
  explicit Tally(const Limit& limit) : limit_(limit) {}

  void add(std::int64_t amount) {
    const bool overflows = __builtin_add_overflow(sum_, amount, &sum_);
    limit_.check(overflows ? limit_.most + 1 : sum_);
  }

 private:
  Limit limit_;
  std::int64_t sum_ = 0;
};

inline constexpr std::int64_t kMebibyte = std::int64_t{1} << 20U;
inline constexpr std::int64_t kGibibyte = std::int64_t{1} << 30U;

// Nesting. Within these, reading a model fits a stack of 512 KiB.

inline constexpr Limit kSubgraphDepth{
    .most = 32, .unit = "levels", .complaint = "subgraphs nest too deeply"};
inline constexpr Limit kCallDepth{
    .most = 64, .unit = "levels", .complaint = "functions and subgraphs nest too deeply"};
inline constexpr Limit kContainerDepth{
    .most = 64, .unit = "levels", .complaint = "its inputs or outputs nest too deeply"};
// A subgraph takes 7 levels.
inline constexpr Limit kJsonDepth{
    .most = 256, .unit = "levels", .complaint = "its JSON nests too deeply"};
// In the IR's text, which must hold any dimension that kAtomText allows.
inline constexpr Limit kExpressionDepth{
    .most = 512, .unit = "levels", .complaint = "an expression nests too deeply"};
inline constexpr Limit kPythonExpressionDepth{
    .most = 200, .unit = "levels", .complaint = "it nests too deeply"};

// Dimensions.

inline constexpr Limit kTerms{
    .most = 256, .unit = "terms", .complaint = "a size is too complex an expression"};
inline constexpr Limit kDegree{
    .most = 64, .unit = "factors in a term", .complaint = kTerms.complaint};
// Also bounds how deep atoms nest, and so the recursion over them.
inline constexpr Limit kAtomText{
    .most = 4096, .unit = "characters in a floordiv, min or max", .complaint = kTerms.complaint};
// A question about sizes may take a proof for each guard in force.
inline constexpr Limit kGuards{
    .most = 2000, .unit = "guards", .complaint = "the model sets too many conditions on sizes"};

// Counts.

// In a file, and again in the graph that it becomes.
inline constexpr Limit kNodes{
    .most = 1'000'000, .unit = "nodes", .complaint = "the model is too large"};
inline constexpr Limit kInlinedNodes{.most = kNodes.most,
                                     .unit = "nodes",
                                     .complaint = "its functions and subgraphs expand too far"};
inline constexpr Limit kUnrolledIterations{
    .most = 1024, .unit = "iterations", .complaint = "the loop is too long"};
inline constexpr Limit kSequenceLength{
    .most = 65536, .unit = "parts", .complaint = "the sequence is too long"};
inline constexpr Limit kJsonValues{
    .most = 50'000'000, .unit = "values", .complaint = "its JSON is too large"};
// A node that stands for more source nodes keeps the first ones' names.
inline constexpr std::int64_t kOriginNames = 4096;

// Sizes.

// The bytes of constants beyond those that the file stores. Passes stop folding at this growth.
inline constexpr Limit kFoldedBytes{
    .most = 2 * kGibibyte,
    .unit = "bytes",
    .complaint = "the constants that the file computes, and does not store, are too large"};

// The members of a zip archive together may be kInflationRatio times its size, and a little more:
// that is ample for JSON and sparse weights, while a zip bomb grows a thousandfold. Arrays of zeros
// do too, and are ordinary data.
inline constexpr std::int64_t kInflationRatio = 100;
inline constexpr std::int64_t kFreeModelInflation = 16 * kMebibyte;
inline constexpr std::int64_t kFreeArrayInflation = kGibibyte;
constexpr Limit member_bytes(std::uint64_t archive_size, std::int64_t free_bytes) {
  return {.most = (kInflationRatio * static_cast<std::int64_t>(archive_size)) + free_bytes,
          .unit = "bytes for a file of this size",
          .complaint = "the archive inflates as a zip bomb does; store it without compression"};
}
inline constexpr Limit kInflatedBytes{
    .most = 16 * kGibibyte,
    .unit = "bytes",
    .complaint = "the archive's compressed members are too large; store it without compression"};

}  // namespace mxc::limits
