// Runs a model on batches whose f32 outputs are known, and gives its error.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "compiler/check/error_meter.h"
#include "compiler/options.h"

namespace mxc {

// If `is_hopeless` says so of the figures so far, those are returned: the whole are no better.
ErrorFigures measure(const Module& module, std::span<const Batch> batches,
                     const EngineOptions& engine,
                     const std::function<bool(const ErrorFigures&)>& is_hopeless = {});

// A figure, and what it rests on.
struct Measurement {
  // Whether a graph with the `other` error, on the same inputs, may differ by rounding alone.
  bool accounts_for(const ErrorFigures& other) const;

  ErrorFigures error;
  std::string inputs;  // In words.
  EngineOptions engine;
};

}  // namespace mxc
