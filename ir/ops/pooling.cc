#include "ir/ops/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/evaluation.h"
#include "ir/inference.h"

namespace mxc::ops {
namespace {

Types infer_pool(Inference& in) {
  TensorType type = in.operand(0);
  const Window window = Window::of(in);
  const Extents& taps = in.get(attr::kTaps);
  window.check(type.rank() - 2);
  require(taps.size() == window.strides.size() && element_count(taps) >= 1,
          "needs at least one tap along each spatial axis of {}", type);
  require(element_count(taps) <= kAnySize.high, "needs a window of at most {} taps", kAnySize.high);
  require(is_float(type.dtype) || (in.get(attr::kPooling) == Pooling::kMax &&
                                   is_integer(type.dtype) && byte_width(type.dtype) <= 4),
          "cannot pool {}", type);
  in.need_sizes(window.pads_before);
  in.need_sizes(window.pads_after);
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    Dim& length = type.shape[axis + 1];
    const std::int64_t stride = window.strides[axis];
    const Dim image_end = window.pads_before[axis] + length;
    const Dim room = image_end + window.pads_after[axis] - window.reach(axis, taps[axis]);
    const Dim steps = in.get(attr::kCeilMode)
                          ? min(ceil_div(room, stride), floor_div(image_end - 1, stride))
                          : floor_div(room, stride);
    in.need(at_least(steps, 0), "an image at least as large as its window");
    length = steps + 1;
  }
  return {type};
}

// The taps of one output pixel.
struct Neighbourhood {
  Extents sources;          // The numbers of the input pixels under it.
  std::int64_t padded = 0;  // How many taps fall in the image or its pads.
};

// It visits no tap in the pads, of which there can be any number.
Neighbourhood neighbourhood(const Evaluation& run, const Window& window, const Extents& pixel) {
  const Extents& taps = run.get(attr::kTaps);
  Neighbourhood found{.sources = {pixel[0]}, .padded = 1};
  for (std::size_t axis = 0; axis < taps.size(); ++axis) {
    const std::int64_t length = run.operand(0).shape()[axis + 1];
    const std::int64_t dilation = window.dilations[axis];
    const std::int64_t start =
        (pixel[axis + 1] * window.strides[axis]) - run.resolve(window.pads_before[axis]);
    const auto taps_before = [&](std::int64_t position) {
      return std::clamp<std::int64_t>(ceil_div(checked_add(position, -start), dilation), 0,
                                      taps[axis]);
    };
    found.padded *= taps_before(checked_add(length, run.resolve(window.pads_after[axis])));
    for (const std::int64_t line : std::exchange(found.sources, {})) {
      for (std::int64_t tap = taps_before(0); tap < taps_before(length); ++tap) {
        found.sources.push_back((line * length) + start + (tap * dilation));
      }
    }
  }
  return found;
}

double summarize(Pooling kind, const Neighbourhood& taps, std::span<const double> image,
                 std::int64_t channel, std::int64_t channels) {
  double total = kind == Pooling::kMax ? -std::numeric_limits<double>::infinity() : 0;
  for (const std::int64_t source : taps.sources) {
    const double value = image[(source * channels) + channel];
    if (kind != Pooling::kMax) {
      total += value;
    } else if (value > total || std::isnan(value)) {
      total = value;
    }
  }
  if (kind == Pooling::kMax) {
    return total;
  }
  return total /
         static_cast<double>(kind == Pooling::kMean ? std::ssize(taps.sources) : taps.padded);
}

Tensors evaluate_pool(const Evaluation& run) {
  const std::vector<double> image = run.operand(0).values<double>();
  const Window window = Window::of(run);
  const Pooling kind = run.get(attr::kPooling);
  const Extents shape = run.result_shape();
  const std::int64_t channels = shape.back();
  std::vector<double> result(element_count(shape));
  Extents pixel(shape.size() - 1);
  for (std::size_t done = 0; done < result.size(); done += channels, next_index(pixel, shape)) {
    const Neighbourhood taps = neighbourhood(run, window, pixel);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      result[done + channel] = summarize(kind, taps, image, channel, channels);
    }
  }
  return run.result(result);
}

constexpr std::array kAttributes{required(attr::kPooling),    required(attr::kTaps),
                                 required(attr::kStrides),    required(attr::kDilations),
                                 required(attr::kPadsBefore), required(attr::kPadsAfter),
                                 optional(attr::kCeilMode)};

}  // namespace

constexpr Op kPool{.name = "pool",
                   .arity = {.required = 1},
                   .attributes = kAttributes,
                   .infer = infer_pool,
                   .evaluate = evaluate_pool};

Value* pool(Builder& builder, Value* x, Pooling kind, const Extents& taps, const Window& window,
            bool ceil_mode) {
  Attributes attributes = window.attributes();
  attributes.insert(attributes.end(),
                    {attr::kPooling(kind), attr::kTaps(taps), attr::kCeilMode(ceil_mode)});
  return builder.create(kPool, {x}, attributes);
}

}  // namespace mxc::ops
