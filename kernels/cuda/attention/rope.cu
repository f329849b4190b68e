// Rotary position embedding. A thread turns one vector of a row's first half with the vector at the
// same place in its second half, so x is read once. The vectors take 16 bytes if the halves,
// strides and addresses allow, and else one element. There are under 2³¹ such pairs.
#include <limits>

#include "kernels/cuda/attention/rope_arguments.h"
#include "kernels/cuda/device/queue.h"
#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/divisor.h"
#include "kernels/cuda/simt/numbers.cuh"

namespace mxc::cuda {
namespace {

// Small blocks spread a short sequence over the multiprocessors. Reasoned, not measured.
constexpr int kThreads = 128;

struct RopeParameters {
  RopeArguments arguments;
  int pairs = 0;
  Divisor pairs_in_row;
};

template <typename T, int kSize>
__global__ void __launch_bounds__(kThreads) rope(const __grid_constant__ RopeParameters p) {
  if (index_in_grid() >= p.pairs) {
    return;
  }
  const RopeArguments& a = p.arguments;
  const Divisor::Result place = p.pairs_in_row.divide(static_cast<int>(index_in_grid()));
  const std::int64_t column = std::int64_t{place.remainder} * kSize;
  const std::int64_t half = a.length / 2;
  const auto halves_of = [&](const RopeArguments::Rows& rows) {
    const T* first = static_cast<const T*>(rows.data) + rows.index.offset(place.quotient) + column;
    return std::array{load_vector<kSize>(first), load_vector<kSize>(first + half)};
  };
  const auto x = halves_of(a.x);
  const auto cos = halves_of(a.cos);
  const auto sin = halves_of(a.sin);

  Vector<float, kSize> first;
  Vector<float, kSize> second;
#pragma unroll
  for (int i = 0; i < kSize; ++i) {
    const float low = to_float(x[0][i]);
    const float high = to_float(x[1][i]);
    first[i] = (low * to_float(cos[0][i])) - (high * to_float(sin[0][i]));
    second[i] = (high * to_float(cos[1][i])) + (low * to_float(sin[1][i]));
  }
  T* result = static_cast<T*>(a.result) + (place.quotient * a.length) + column;
  store_floats(result, first);
  store_floats(result + half, second);
}

bool has_vectors(const RopeArguments::Rows& rows, int size) {
  bool aligned = is_aligned(rows.data, kVectorBytes);
  for (int axis = 0; axis < rows.index.rank(); ++axis) {
    aligned = aligned && rows.index.axis(axis).stride % size == 0;
  }
  return aligned;
}

template <typename T, int kSize>
void launch_rope(const RopeArguments& a, Queue& queue) {
  const std::int64_t pairs_in_row = a.length / 2 / kSize;
  const std::int64_t pairs = a.x.index.size() * pairs_in_row;
  require_fits(pairs <= std::numeric_limits<int>::max(), "the number of elements");
  queue.launch(rope<T, kSize>, {.blocks = (pairs + kThreads - 1) / kThreads, .threads = kThreads},
               RopeParameters{.arguments = a,
                              .pairs = static_cast<int>(pairs),
                              .pairs_in_row = Divisor(static_cast<int>(pairs_in_row))});
}

}  // namespace

void enqueue(const RopeArguments& arguments, Queue& queue) {
  visit_float(arguments.dtype, [&]<typename T>() {
    constexpr int kSize = kVectorSize<T>;
    if (arguments.length / 2 % kSize == 0 && is_aligned(arguments.result, kVectorBytes) &&
        has_vectors(arguments.x, kSize) && has_vectors(arguments.cos, kSize) &&
        has_vectors(arguments.sin, kSize)) {
      launch_rope<T, kSize>(arguments, queue);
    } else {
      launch_rope<T, 1>(arguments, queue);
    }
  });
}

}  // namespace mxc::cuda
