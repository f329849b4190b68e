// A CPU kernel for the fusion in normalize.mxrules.
#include <algorithm>
#include <cmath>
#include <mxc/plugin.hpp>

using namespace mxc::plugin;

namespace {

// The operands are the rule's parameters, in their order.
void normalize(const Launch& launch) {
  const auto* x = launch.operand(0).data<float>();
  const double least = launch.scalar(1);
  auto* y = launch.result().data<float>();
  const int64_t n = launch.result().size(-1);
  launch.parallel_for(launch.result().size() / n, n, [=](int64_t begin, int64_t end, int) {
    for (int64_t row = begin * n; row < end * n; row += n) {
      float sum = 0;
      for (int64_t i = row; i < row + n; ++i) {
        sum += x[i] * x[i];
      }
      const float length = std::max(std::sqrt(sum), static_cast<float>(least));
      for (int64_t i = row; i < row + n; ++i) {
        y[i] = x[i] / length;
      }
    }
  });
}

}  // namespace

MXC_PLUGIN("normalize", "1.0", plugin) {
  plugin.kernel("l2-normalize", normalize).needs("f32", all_f32);
}
