// The activations of ir/ops/activation.h, in f32.
#pragma once

#include <cmath>

#include "ir/kinds.h"
#include "kernels/cuda/simt/instructions.cuh"

namespace mxc::cuda {

MXC_DEVICE float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

MXC_DEVICE float activate(Activation activation, float x) {
  constexpr float kInverseSqrt2 = 0.70710678118654752f;
  constexpr auto kScale = static_cast<float>(kGeluTanhScale);
  constexpr auto kCubicWeight = static_cast<float>(kGeluCubicWeight);
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      return x < 0.0f ? 0.0f : x;  // A NaN stays, which it would not in fmaxf.
    case Activation::kGelu:
      return 0.5f * x * (1.0f + erff(x * kInverseSqrt2));
    case Activation::kGeluTanh:
      return 0.5f * x * (1.0f + tanhf(kScale * (x + (kCubicWeight * x * x * x))));
    case Activation::kSilu:
      return x * sigmoid(x);
    case Activation::kSigmoid:
      return sigmoid(x);
    case Activation::kTanh:
      return tanhf(x);
  }
  return x;
}

}  // namespace mxc::cuda
