// A CPU kernel for the fusion in grn.mxrules. It reads x twice, and writes only y.
#include <cmath>
#include <mxc/plugin.hpp>
#include <vector>

using namespace mxc::plugin;

namespace {

// y = x · factor + beta, where factor = gamma · norm / (mean of the norms + 1e-6) + 1.
void grn(const Launch& launch) {
  const Tensor images = launch.operand(0);
  const int64_t pixels = images.size(1) * images.size(2);
  const int64_t channels = images.size(3);
  const auto* gamma = launch.operand(1).data<float>();
  const auto* beta = launch.operand(2).data<float>();

  for (int64_t image = 0; image < images.size(0); ++image) {
    const int64_t start = image * pixels * channels;
    const float* x = images.data<float>() + start;
    float* y = launch.result().data<float>() + start;

    // Each thread sums the squares of its own pixels.
    std::vector sums(launch.threads(), std::vector<float>(channels));
    launch.parallel_for(pixels, channels, [&](int64_t begin, int64_t end, int thread) {
      float* sum = sums[thread].data();
      for (int64_t at = begin * channels; at < end * channels; at += channels) {
        for (int64_t c = 0; c < channels; ++c) {
          sum[c] += x[at + c] * x[at + c];
        }
      }
    });

    std::vector<float> norm(channels);
    float total = 0;
    for (int64_t c = 0; c < channels; ++c) {
      for (const auto& sum : sums) {
        norm[c] += sum[c];
      }
      norm[c] = std::sqrt(norm[c]);
      total += norm[c];
    }
    const float mean = total / static_cast<float>(channels);
    std::vector<float> factor(channels);
    for (int64_t c = 0; c < channels; ++c) {
      factor[c] = (gamma[c] * norm[c] / (mean + 1e-6F)) + 1;
    }

    launch.parallel_for(pixels, channels, [&](int64_t begin, int64_t end, int) {
      for (int64_t at = begin * channels; at < end * channels; at += channels) {
        for (int64_t c = 0; c < channels; ++c) {
          y[at + c] = (x[at + c] * factor[c]) + beta[c];
        }
      }
    });
  }
}

}  // namespace

MXC_PLUGIN("tutorial", "1.0", plugin) { plugin.kernel("grn", grn); }
