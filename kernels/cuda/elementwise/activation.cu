// activation(x + addend) · factor: a bias or a residual with its activation, and gating.
//
// A thread takes one 16-byte vector of each operand, and asks for all of them before it computes.
// The operands may be strided rows, such as the halves of a packed projection. If some row is no
// whole number of aligned vectors, a thread takes one element.
#include <array>
#include <bit>
#include <type_traits>

#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/elementwise/functions.cuh"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {
namespace {

// Small blocks, so that one short sequence reaches every multiprocessor. Reasoned, not measured.
constexpr int kThreads = 128;

template <int kLanes>
MXC_DEVICE Vector<float, kLanes> activate_lanes(Activation activation,
                                                const Vector<float, kLanes>& x) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kRelu:
      return map_lanes(x, x, Activate<Activation::kRelu>());
    case Activation::kGelu:
      return map_lanes(x, x, Activate<Activation::kGelu>());
    case Activation::kGeluTanh:
      return map_lanes(x, x, Activate<Activation::kGeluTanh>());
    case Activation::kSilu:
      return map_lanes(x, x, Activate<Activation::kSilu>());
    case Activation::kSigmoid:
      return map_lanes(x, x, Activate<Activation::kSigmoid>());
    case Activation::kTanh:
      return map_lanes(x, x, Activate<Activation::kTanh>());
  }
  return x;
}

template <typename T, int kLanes>
__global__ void __launch_bounds__(kThreads)
    activate_vectors(const __grid_constant__ ActivationArguments p) {
  const std::int64_t position = index_in_grid() * kLanes;
  if (position >= p.x.index.size()) {
    return;
  }
  // As plain bits, which nothing has to unpack, and so wait for, before the next load.
  using Bits = std::conditional_t<kLanes == 1, T, Vector<std::uint32_t, 4>>;
  const auto read = [&](const StridedOperand& operand) {
    const auto* elements = reinterpret_cast<const T*>(operand.elements);
    return elements != nullptr
               ? load(reinterpret_cast<const Bits*>(elements + operand.index.offset(position)))
               : Bits{};
  };
  const std::array bits{read(p.x), read(p.addend), read(p.factor)};
  const auto [x, addend, factor] = std::bit_cast<std::array<Vector<T, kLanes>, 3>>(bits);

  Vector<float, kLanes> y;
#pragma unroll
  for (int i = 0; i < kLanes; ++i) {
    y[i] = p.addend.elements != nullptr ? to_float(x[i]) + to_float(addend[i]) : to_float(x[i]);
  }
  y = activate_lanes(p.activation, y);
  if (p.factor.elements != nullptr) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      y[i] *= to_float(factor[i]);
    }
  }
  store_floats(reinterpret_cast<T*>(p.result) + position, y);
}

template <typename T, int kLanes>
void enqueue_as(const ActivationArguments& arguments, Queue& queue) {
  const std::int64_t threads = arguments.x.index.size() / kLanes;
  queue.launch(activate_vectors<T, kLanes>,
               {.blocks = (threads + kThreads - 1) / kThreads, .threads = kThreads}, arguments);
}

}  // namespace

void enqueue(const ActivationArguments& arguments, Queue& queue) {
  visit_float(arguments.dtype, [&]<typename T>() {
    constexpr int kLanes = kVectorSize<T>;
    const auto has_vectors = [](const StridedOperand& operand) {
      return operand.elements == nullptr ||
             (operand.index.has_vectors(kLanes) && is_aligned(operand.elements, kVectorBytes));
    };
    if (arguments.x.index.size() % kLanes == 0 && is_aligned(arguments.result, kVectorBytes) &&
        has_vectors(arguments.x) && has_vectors(arguments.addend) &&
        has_vectors(arguments.factor)) {
      enqueue_as<T, kLanes>(arguments, queue);
    } else {
      enqueue_as<T, 1>(arguments, queue);
    }
  });
}

}  // namespace mxc::cuda
