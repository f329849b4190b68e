// Highway includes this file once for each instruction set.
#include "kernels/cpu/simd/convolutions.h"

#include "kernels/cpu/simd/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/convolutions.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/depthwise-inl.h"
#include "kernels/cpu/simd/sparse-inl.h"
#include "kernels/cpu/simd/winograd-inl.h"

namespace mxc::cpu::HWY_NAMESPACE {

extern const ConvolutionRoutines kConvolutionRoutines{
    .winograd_2x2 = winograd_transforms<TwoOutputs>(),
    .winograd_4x4 = winograd_transforms<FourOutputs>(),
    .depthwise = depthwise,
    .stripe_width = kStripeWidth,
    .multiply_sparse = multiply_sparse};

}  // namespace mxc::cpu::HWY_NAMESPACE
