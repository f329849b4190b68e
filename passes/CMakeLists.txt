find_package(Eigen3 REQUIRED)

mxc_library(mxc_passes
  SOURCES
    fuse/activations.cc
    fuse/attention.cc
    fuse/elementwise_chains.cc
    fuse/epilogues.cc
    fuse/norms.cc
    fuse/packing.cc
    fuse/quantized.cc
    fuse/rope.cc
    fuse/scores.cc
    pipeline.cc
    precision/equalization.cc
    precision/error_feedback.cc
    precision/half.cc
    precision/half_hazards.cc
    precision/int8.cc
    precision/layers.cc
    precision/lowering.cc
    precision/magnitudes.cc
    precision/quantized_weight.cc
    precision/weights.cc
    rewrite/driver.cc
    rewrite/match.cc
    rewrite/pattern.cc
    rewrite/search.cc
    simplify/arithmetic.cc
    simplify/broadcasts.cc
    simplify/common_subexpressions.cc
    simplify/constants.cc
    simplify/layout.cc
    simplify/positions.cc
    simplify/ramp.cc
    simplify/regrouping.cc
    simplify/simplify.cc
    simplify/transposes.cc
    trim/rows.cc
  PUBLIC mxc_ir
  PRIVATE Eigen3::Eigen)
