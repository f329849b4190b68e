// Runs the f32 model, for its outputs and for the ranges of the values inside it.
#pragma once

#include <span>
#include <vector>

#include "compiler/engine.h"
#include "passes/precision/precision.h"

namespace mxc {

struct BaselineOptions {
  int threads = 0;
  bool moments = false;  // Whether the channels' means and products are observed too.
};

// The back end finds each value's extremes as it goes, so memory does not grow with their number.
class Baseline {
 public:
  // `watched` are f32 values of the outermost graph.
  Baseline(const Module& module, Values watched, const BaselineOptions& options);

  // Each gives the model's outputs.
  Tensors run(std::span<const Tensor> inputs) const;
  Tensors run_and_observe(std::span<const Tensor> inputs);

  // NaNs are passed over, and a value that never held anything else is left out. A value whose last
  // axis has no fixed size has one range in all. Moments are of the runs in which they were finite.
  Observations observations() &&;

 private:
  Values watched_;
  bool moments_;
  std::size_t output_count_;
  Engine engine_;
  // For each watched value.
  std::vector<ObservedRange> ranges_;
  std::vector<ChannelProducts> products_;
};

}  // namespace mxc
