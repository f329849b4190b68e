#include "compiler/precision/measurement.h"

#include "compiler/engine.h"

namespace mxc {

// A graph that rounds at other places has another error of the same size.
bool Measurement::accounts_for(const ErrorFigures& other) const {
  constexpr double kGrowth = 3;
  constexpr double kNegligible = 1e-3;
  return other.non_finite == 0 && other.rel_l2 <= (kGrowth * error.rel_l2) + kNegligible;
}

ErrorFigures measure(const Module& module, std::span<const Batch> batches,
                     const EngineOptions& engine,
                     const std::function<bool(const ErrorFigures&)>& is_hopeless) {
  const Engine run = make_engine(module, engine, {});
  ErrorMeter meter(batches);
  for (const Batch& batch : batches) {
    meter.add(batch, run(batch.inputs));
    if (is_hopeless && is_hopeless(meter.figures())) {
      break;
    }
  }
  return meter.figures();
}

}  // namespace mxc
