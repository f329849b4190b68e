#include "ir/ops/convolution.h"

#include <algorithm>

#include "ir/evaluation.h"
#include "ir/support/matrix_product.h"

namespace mxc::ops {
namespace {

Dim output_length(Inference& in, const Window& window, std::size_t axis, const Dim& length) {
  const Dim& taps = in.operand(kWeightOperand).shape[axis + 2];
  in.need(at_least(taps, 1), "a kernel that is not empty");
  const Dim reach = window.reach(axis, taps);
  const Dim pads = window.pads_before[axis] + window.pads_after[axis];
  if (in.get(attr::kTransposed)) {
    const Dim output = ((length - 1) * window.strides[axis]) + reach - pads;
    in.need(at_least(min(length, output), 1), "an image and a result that are not empty");
    return output;
  }
  in.need_sizes(std::array{window.pads_before[axis], window.pads_after[axis]});
  in.need(at_least(length + pads, reach), "an image at least as large as its kernel");
  return floor_div(length + pads - reach, window.strides[axis]) + 1;
}

Types infer_convolve(Inference& in) {
  return {{.dtype = in.float_dtype(), .shape = convolution_shape(in)}};
}

// Finds the input pixel that each tap of an output pixel reads.
class TapLocator {
 public:
  explicit TapLocator(const Evaluation& run)
      : image_(run.operand(kInputOperand).shape()),
        taps_(run.operand(kWeightOperand).shape().begin() + 2,
              run.operand(kWeightOperand).shape().end()),
        window_(Window::of(run)),
        pads_(run.resolve(window_.pads_before)),
        transposed_(run.get(attr::kTransposed)) {}

  std::int64_t tap_count() const { return element_count(taps_); }

  // `pixel` is [batch, spatial...]. Appends the number of a pixel for each tap; -1 if it has none.
  void locate(const Extents& pixel, Extents& sources) const {
    Extents tap(taps_.size());
    do {
      std::int64_t source = pixel[0];
      for (std::size_t axis = 0; axis < tap.size() && source >= 0; ++axis) {
        const std::int64_t position = position_along(axis, pixel[axis + 1], tap[axis]);
        const std::int64_t length = image_[axis + 1];
        source = position >= 0 && position < length ? (source * length) + position : -1;
      }
      sources.push_back(source);
    } while (next_index(tap, taps_));
  }

 private:
  std::int64_t position_along(std::size_t axis, std::int64_t output, std::int64_t tap) const {
    const std::int64_t stride = window_.strides[axis];
    const std::int64_t shift = (tap * window_.dilations[axis]) - pads_[axis];
    if (!transposed_) {
      return (output * stride) + shift;
    }
    return (output - shift) % stride == 0 ? (output - shift) / stride : -1;
  }

  Extents image_;
  Extents taps_;
  Window window_;
  Extents pads_;
  bool transposed_;
};

// Each group is a product of patches [pixels, taps · inputs] and a matrix [taps · inputs, outputs].
Tensors evaluate_convolve(const Evaluation& run) {
  constexpr std::int64_t kPixelsAtOnce = 256;
  const Extents shape = run.result_shape();
  std::vector<double> result(element_count(shape));
  // An empty weight can have any number of taps and groups.
  if (run.operand(kWeightOperand).size() == 0) {
    return run.result(result);
  }
  const TapLocator locator(run);
  const std::int64_t groups = run.get(attr::kGroups);
  const std::int64_t taps = locator.tap_count();
  const std::int64_t inputs = run.operand(kInputOperand).shape().back() / groups;
  const std::int64_t outputs = shape.back() / groups;
  const bool transposed = run.get(attr::kTransposed);
  const Extents strides{inputs * outputs * taps, 1, transposed ? outputs * taps : taps,
                        transposed ? taps : inputs * taps};
  const std::vector<double> matrices = run.operand(kWeightOperand)
                                           .strided_copy({groups, taps, inputs, outputs}, strides)
                                           .values<double>();
  const std::vector<double> image = run.operand(kInputOperand).values<double>();

  const std::int64_t pixels = result.empty() ? 0 : std::ssize(result) / shape.back();
  Extents pixel(shape.size() - 1);
  for (std::int64_t first = 0; first < pixels; first += kPixelsAtOnce) {
    const ProductSize size{.rows = std::min(kPixelsAtOnce, pixels - first),
                           .depth = taps * inputs,
                           .columns = outputs};
    Extents sources;
    for (std::int64_t row = 0; row < size.rows; ++row, next_index(pixel, shape)) {
      locator.locate(pixel, sources);
    }
    std::vector<double> patches(size.rows * size.depth);
    std::vector<double> product(size.rows * outputs);
    for (std::int64_t group = 0; group < groups; ++group) {
      for (std::int64_t i = 0; i < std::ssize(sources); ++i) {
        if (sources[i] >= 0) {
          std::copy_n(image.data() + (((sources[i] * groups) + group) * inputs), inputs,
                      patches.data() + (i * inputs));
        }
      }
      multiply(patches.data(), matrices.data() + (group * size.depth * outputs), product.data(),
               size);
      for (std::int64_t row = 0; row < size.rows; ++row) {
        std::copy_n(product.data() + (row * outputs), outputs,
                    result.data() + ((((first + row) * groups) + group) * outputs));
      }
    }
  }
  return run.result(result);
}

Types infer_conv(Inference& in) {
  Types types = infer_convolve(in);
  check_epilogue(in, types.front().shape);
  return types;
}

Attributes geometry(const Window& window, std::int64_t groups, bool transposed) {
  return with(with(window.attributes(), attr::kGroups(groups)), attr::kTransposed(transposed));
}

Values decompose_conv(Builder& builder, const Node& node) {
  Value* product = builder.create(
      kConvolve, {node.operand(kInputOperand), node.operand(kWeightOperand)},
      geometry(Window::of(node), node.get(attr::kGroups), node.get(attr::kTransposed)));
  return {apply_epilogue(builder, node, product)};
}

}  // namespace

constexpr Op kConvolve{.name = "convolve",
                       .arity = {.required = 2},
                       .attributes = std::span(kConvAttributes).first(kConvAttributes.size() - 2),
                       .infer = infer_convolve,
                       .evaluate = evaluate_convolve};
constexpr Op kConv{.name = "conv",
                   .arity = {.required = 2, .most = 4},
                   .attributes = kConvAttributes,
                   .infer = infer_conv,
                   .decompose = decompose_conv};

Shape convolution_shape(Inference& inference, const TensorType& x) {
  const TensorType& weight = inference.operand(kWeightOperand);
  const Window window = Window::of(inference);
  const std::int64_t groups = inference.get(attr::kGroups);
  const bool transposed = inference.get(attr::kTransposed);
  window.check(x.rank() - 2);
  require(weight.rank() == x.rank(), "cannot apply the weight {} to the image {}", weight, x);
  require(groups >= 1, "needs at least one group");
  inference.need(equal(floor_div(weight.dim(0), groups) * groups, weight.dim(0)),
                 "channels that divide into its groups");
  inference.need(equal(x.dim(-1), transposed ? weight.dim(0) : weight.dim(1) * groups),
                 "as many channels as its weight takes");
  Shape shape{x.dim(0)};
  for (std::size_t axis = 0; axis < window.strides.size(); ++axis) {
    shape.push_back(output_length(inference, window, axis, x.shape[axis + 1]));
  }
  shape.push_back(transposed ? weight.dim(1) * groups : weight.dim(0));
  return shape;
}

Shape convolution_shape(Inference& inference) {
  return convolution_shape(inference, inference.operand(kInputOperand));
}

bool suits_winograd(const Node& node) {
  const Extents ones{1, 1};
  const Value* weight = node.operand(kWeightOperand);
  return node.get(attr::kStrides) == ones && node.get(attr::kDilations) == ones &&
         weight->dim(2) == 3 && weight->dim(3) == 3 && node.get(attr::kGroups) == 1 &&
         !node.get(attr::kTransposed);
}

Value* conv(Builder& builder, Value* x, Value* weight, Value* bias, const Window& window,
            std::int64_t groups, bool transposed) {
  return builder.create(kConv, {x, weight, bias}, geometry(window, groups, transposed));
}

}  // namespace mxc::ops
