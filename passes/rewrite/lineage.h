// Notices rules that would go on for ever.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/graph.h"

namespace mxc {

// How many rewrites may follow one another, each at a node that the one before made, beyond one
// for each node that the graph had: a sound rule may move an op along the whole of it.
inline constexpr std::int64_t kMaxGenerations = 256;
// A rule that recurs in such a line may make tensors up to this many times the graph's largest.
inline constexpr std::int64_t kMaxGrowth = 256;
// How many rewrites there may be in all, for each node that the graph had, beyond kMaxGenerations.
inline constexpr std::int64_t kMaxRewritesPerNode = 64;

// Its message names the rules. The graph is valid, but may have unused nodes.
class EndlessRewriting : public Error {
 public:
  using Error::Error;
};

// Remembers which rewrite made each node. A rewrite erases its root and makes finitely many nodes,
// so rules can only go on for ever by rewriting what they made, in ever later generations.
class Lineage {
 public:
  explicit Lineage(const Graph& graph);

  // Call it before `root` is erased. Raises EndlessRewriting past one of the bounds.
  void record(std::string_view rule, const Node& root, std::span<Node* const> created);

 private:
  struct Rewrite {
    std::string_view rule;
    std::optional<std::size_t> parent;  // The one that made its root.
    std::int64_t generation = 1;
  };

  // The rules of `last` and of up to `count` - 1 of its ancestors, the latest first.
  std::vector<std::string_view> rules_up_from(const Rewrite& last, std::int64_t count) const;
  [[noreturn]] void stop(const Rewrite& last, const Node& root, std::string_view symptom) const;

  std::int64_t most_generations_ = kMaxGenerations;
  std::int64_t most_rewrites_ = kMaxGenerations;
  double largest_tensor_;
  std::vector<Rewrite> rewrites_;
  // An erased node stays, until a new one takes its address and its entry.
  std::unordered_map<const Node*, std::size_t> makers_;
};

}  // namespace mxc
