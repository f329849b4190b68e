// Measures how far rounding can move a graph's results, by running it with its roundings disturbed.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "ir/module.h"
#include "ir/support/random.h"

namespace mxc::rule_check {

// Each op that rounds has its operands and its result moved at random, by up to a unit in the last
// place. That is the backward error of the op, in whichever order it adds. A result that overflowed
// becomes any number, and one that underflowed the least. Nothing disturbs an op that is exact,
// such as a comparison, a cast or a sum of small halves: what those do is their meaning.
class RoundingProbe {
 public:
  // Both must outlive the probe. The graph has no regions but those of fusions.
  RoundingProbe(const Module& module, std::span<const Tensor> inputs);

  // Raises an Error if the disturbance spoils an index or a divisor.
  Tensors run();
  // The greatest finite magnitude that the runs so far have computed.
  double greatest() const { return greatest_; }
  // Whether an op that rounds gave a result beyond its type's range.
  bool met_overflow() const { return met_overflow_; }
  // Whether they scaled a `matmul` or a `dequantize` by no finite number. Such a factor does not
  // distribute over a sum, as every other does.
  bool met_wild_scale() const { return met_wild_scale_; }

 private:
  Tensors run(const Graph& graph, std::span<const Tensor> arguments);
  Tensors run(const Node& node, Tensors operands);
  Tensors run_parts(const Node& node, std::span<const Tensor> operands);
  Tensor disturbed(const Tensor& tensor, double epsilon);
  Tensor with_range_disturbed(const Tensor& result, const Node& node, Tensors operands);

  const Graph* graph_;
  std::span<const Tensor> inputs_;
  Bindings bindings_;
  Random random_{1};
  std::map<const Node*, std::unique_ptr<Graph>> decompositions_;
  std::size_t runs_ = 0;
  int depth_ = 0;  // In composites.
  double greatest_ = 0;
  bool met_overflow_ = false;
  bool met_wild_scale_ = false;
};

}  // namespace mxc::rule_check
