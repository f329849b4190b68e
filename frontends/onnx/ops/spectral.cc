// Fourier transforms, as products with their bases, and the windows and filters that go with them.
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "frontends/common/grid_sample.h"
#include "frontends/onnx/ops/table.h"
#include "ir/ops/assembly.h"
#include "ir/ops/convolution.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/source.h"

namespace mxc::from_onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
// A basis has up to 4 · length² numbers.
constexpr std::int64_t kLongestTransform = 4096;

// The sum over t < samples of x[t] · exp(∓2πi · k · t / length), for each k < bins. A number has
// one part if it is real, and two if it is complex.
struct Transform {
  std::int64_t length = 0;
  std::int64_t samples = 0;
  std::int64_t bins = 0;
  std::int64_t input_parts = 1;
  std::int64_t output_parts = 2;
  bool is_inverse = false;
};

std::int64_t checked_length(std::int64_t length) {
  require(length >= 1 && length <= kLongestTransform,
          "a transform of length {} is not supported; it must be from 1 to {}", length,
          kLongestTransform);
  return length;
}

std::int64_t parts_of(const Value* signal) {
  const Dim& parts = signal->dim(-1);
  require(is_float(signal->dtype()) && (parts == 1 || parts == 2),
          "a signal of {} is not supported: it needs floats, and a last axis of 1 or 2",
          signal->type());
  return parts.value();
}

// The cosine and sine of step / length turns. Those that are 0 are exactly so, which keeps the
// phase of a real bin from depending on rounding.
std::pair<double, double> root_of_unity(std::int64_t step, std::int64_t length) {
  const double angle = kTurn * static_cast<double>(step) / static_cast<double>(length);
  const bool is_real = (2 * step) % length == 0;
  const bool is_imaginary = !is_real && (4 * step) % length == 0;
  return {is_imaginary ? 0 : std::cos(angle), is_real ? 0 : std::sin(angle)};
}

// [bins · output parts, input parts, samples]
Value* basis_of(Builder& builder, const Transform& transform, DType dtype) {
  const auto& [length, samples, bins, input_parts, output_parts, is_inverse] = transform;
  std::vector<std::pair<double, double>> roots(length);
  for (std::int64_t step = 0; step < length; ++step) {
    roots[step] = root_of_unity(is_inverse ? step : -step, length);
  }
  Reals basis;
  for (std::int64_t row = 0; row < bins * output_parts; ++row) {
    for (std::int64_t part = 0; part < input_parts; ++part) {
      for (std::int64_t t = 0; t < samples; ++t) {
        const auto [cosine, sine] = roots[((row / output_parts) * t) % length];
        const std::array<double, 4> rotation{cosine, 0 - sine, sine, cosine};
        // A real result comes from half a spectrum, whose bins also stand for their mirror images.
        const double copies = output_parts == 1 && (2 * t) % length != 0 ? 2 : 1;
        basis.push_back(rotation.at((2 * (row % output_parts)) + part) * copies /
                        static_cast<double>(is_inverse ? length : 1));
      }
    }
  }
  return ops::constant(builder,
                       Tensor::from(dtype, {bins * output_parts, input_parts, samples}, basis));
}

Values dft(Call& call) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  require_rank_at_least(input, 2, "the input");
  const std::int64_t last = input->rank() - 1;
  const std::int64_t given = call.has_input(2) ? call.integer(2) : -2;
  const std::int64_t axis =
      normalize_axis(call.opset() < 20 ? call.get_integer("axis", 1) : given, input->rank());
  require(axis != last, "the last axis holds the parts of numbers, and cannot be transformed");
  const bool is_onesided = call.get_flag("onesided");
  const bool is_inverse = call.get_flag("inverse");
  const bool reads_half = is_onesided && is_inverse;
  const std::int64_t size = to_integers({input->dim(axis)}, "the signal's length").front();
  const std::int64_t whole = reads_half ? 2 * (std::min(size, kLongestTransform) - 1) : size;
  const std::int64_t length = checked_length(call.has_input(1) ? call.integer(1) : whole);
  const std::int64_t half = (length / 2) + 1;
  const Transform transform{.length = length,
                            .samples = std::min(size, reads_half ? half : length),
                            .bins = is_onesided && !is_inverse ? half : length,
                            .input_parts = parts_of(input),
                            .output_parts = reads_half ? 1 : 2,
                            .is_inverse = is_inverse};

  Axes order = axis_range(0, input->rank());
  std::swap(order[axis], order[last - 1]);
  Value* x = ops::transpose(
      builder, ops::slice(builder, input.widened(), axis, 0, transform.samples), order);
  x = merge_axes(builder, ops::transpose_matrices(builder, x), last - 1, last + 1);
  Value* basis = merge_axes(builder, basis_of(builder, transform, x->dtype()), 1, 3);
  x = builder.create(ops::kLinear, {x, basis}, {attr::kTransposedWeight(true)});
  x = replace_axes(builder, x, last - 1, last, {transform.bins, transform.output_parts});
  return {ops::cast(builder, ops::transpose(builder, x, order), input->dtype())};
}

// The signal is a channels-last image, and each row of the windowed basis is a filter.
Values stft(Call& call) {
  Builder& builder = call.builder();
  const Formula input = call.input(0);
  // PyTorch's exporter leaves out a real signal's last axis.
  const Formula x =
      (input->rank() == 2 ? input.lift(unsqueeze(builder, input, {2})) : input).widened();
  require_rank(x, 3, "the signal");
  Value* window = call.optional_input(2);
  if (window != nullptr) {
    require_rank(window, 1, "the window");
  }
  const Dim frame = window != nullptr ? window->dim(0) : x->dim(1);
  const std::int64_t length = checked_length(
      call.has_input(3) ? call.integer(3) : to_integers({frame}, "the frame's length").front());
  const std::int64_t bins = call.get_flag("onesided", true) ? (length / 2) + 1 : length;
  Formula filters = x.lift(basis_of(
      builder, {.length = length, .samples = length, .bins = bins, .input_parts = parts_of(x)},
      x->dtype()));
  if (window != nullptr) {
    builder.assume(equal(frame, length), "a window that is as long as a frame");
    filters = filters * x.lift(window).widened();
  }
  const ops::Window frames{
      .strides = {call.integer(1)}, .dilations = {1}, .pads_before = {0}, .pads_after = {0}};
  Value* spectra = ops::conv(builder, x, filters, nullptr, frames);
  return {ops::cast(builder, replace_axes(builder, spectra, 2, 3, {bins, 2}), input->dtype())};
}

DType result_type(Call& call) { return to_dtype(call.get_integer("output_datatype", 1)); }

// a - b · cos φ + c · cos 2φ, where φ makes one turn.
Value* cosine_window(Call& call, double a, double b, double c) {
  Builder& builder = call.builder();
  const Dim size = call.dim(0);
  const DType dtype = result_type(call);
  const Formula period =
      size_as(builder, call.get_flag("periodic", true) ? size : size - 1, DType::kF64);
  const Formula angle = period.lift(ops::iota(builder, size)).cast(DType::kF64) * kTurn / period;
  const Formula first = angle.number(a) - (angle.apply(ops::kCos) * b);
  return (first + ((angle * 2.0).apply(ops::kCos) * c)).cast(dtype);
}

Values hann_window(Call& call) { return {cosine_window(call, 0.5, 0.5, 0)}; }
Values hamming_window(Call& call) { return {cosine_window(call, 25.0 / 46, 21.0 / 46, 0)}; }
Values blackman_window(Call& call) { return {cosine_window(call, 0.42, 0.5, 0.08)}; }

// Triangles whose corners are equally spaced in mels, and then rounded down to whole bins.
Values mel_weight_matrix(Call& call) {
  Builder& builder = call.builder();
  const Dim filters = call.dim(0);
  const Dim length = call.dim(1);
  const auto real = [&](std::size_t index) {
    return Formula(builder, as_scalar(builder, call.input(index))).cast(DType::kF64);
  };
  // Mels are proportional to this.
  const auto pitch = [&](std::size_t index) {
    return ((real(index) / 700.0) + 1.0).apply(ops::kLog);
  };
  const Formula low = pitch(3);
  const Formula step = (pitch(4) - low) / size_as(builder, filters + 2, DType::kF64);
  const Formula pitches =
      (step * low.lift(ops::iota(builder, filters + 2)).cast(DType::kF64)) + low;
  const Formula hertz = (pitches.apply(ops::kExp) - 1.0) * 700.0;
  const Formula bins_per_hertz = size_as(builder, length + 1, DType::kF64) / real(2);
  const Formula corners = (hertz * bins_per_hertz).apply(ops::kFloor);

  const Formula bins =
      low.lift(positions(builder, floor_div(length, 2) + 1, 0, 2)).cast(DType::kF64);
  const Formula peak = low.lift(ops::slice(builder, corners, 0, 1, filters));
  const Formula one = low.number(1);
  const Formula rise = (peak - ops::slice(builder, corners, 0, 0, filters)).apply(ops::kMax, one);
  const Formula fall =
      (low.lift(ops::slice(builder, corners, 0, 2, filters)) - peak).apply(ops::kMax, one);
  const Formula before = (peak - bins) / rise;
  const Formula distance = before.apply(ops::kMax, (bins - peak) / fall);
  return {(one - distance.apply(ops::kMin, one)).cast(result_type(call))};
}

constexpr auto kConverters = std::to_array<Converter>({
    {"BlackmanWindow", blackman_window},
    {"DFT", dft},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix},
    {"STFT", stft},
});

}  // namespace

Converters spectral_converters() { return kConverters; }

}  // namespace mxc::from_onnx
