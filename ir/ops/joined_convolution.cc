#include "ir/ops/joined_convolution.h"

#include <algorithm>
#include <utility>

#include "ir/ops/assembly.h"
#include "ir/ops/layout.h"

namespace mxc::ops {
namespace {

std::size_t parts_among(std::size_t operands) {
  return operands > part_operand(1) ? operands - kResidualOperand : 1;
}

bool is_among(const Extents& numbers, std::size_t part) {
  return std::ranges::find(numbers, static_cast<std::int64_t>(part)) != numbers.end();
}

void check_part(Inference& in, const TensorType& part, const TensorType& image, bool resized) {
  require(part.rank() == image.rank(), "cannot make {} a part of {}", part, image);
  for (std::int64_t axis = 0; axis < image.rank() - 1; ++axis) {
    if (!resized || axis == 0) {
      in.need(equal(part.dim(axis), image.dim(axis)), "parts that fit its image");
    } else if (part.dim(axis) != image.dim(axis)) {
      in.need(at_least(part.dim(axis), 1), "an image that is not empty");
      in.need_sizes(std::array{image.dim(axis)});
    }
  }
}

Types infer_joined_conv(Inference& in) {
  const TensorType image{.dtype = in.float_dtype(), .shape = in.get(attr::kShape)};
  const std::size_t parts = parts_among(in.operand_count());
  const Extents& resized = in.get(attr::kResized);
  require(image.rank() >= 3, "needs an image with a spatial axis, but has {}", image);
  for (const std::int64_t part : resized) {
    require(part >= 0 && std::cmp_less(part, parts), "has no part {} to resize", part);
  }
  Dim channels = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    require(in.has(part_operand(part)), "lacks part {} of its image", part);
    check_part(in, in.operand(part_operand(part)), image, is_among(resized, part));
    channels = channels + in.operand(part_operand(part)).dim(-1);
  }
  in.need(equal(channels, image.dim(-1)), "parts that fit its image");
  const Shape result = convolution_shape(in, image);
  check_epilogue(in, result);
  return {{.dtype = image.dtype, .shape = result}};
}

Values decompose_joined_conv(Builder& builder, const Node& node) {
  const TensorType image{.dtype = node.result()->dtype(), .shape = node.get(attr::kShape)};
  Values parts;
  for (std::size_t part = 0; part < part_count(node); ++part) {
    Value* x = node.operand(part_operand(part));
    if (is_among(node.get(attr::kResized), part)) {
      Shape shape = image.shape;
      shape.front() = x->dim(0);
      shape.back() = x->dim(-1);
      x = builder.create(kResize, {x},
                         {attr::kShape(shape), attr::kCoordinates(node.get(attr::kCoordinates)),
                          attr::kRounding(node.get(attr::kRounding))});
    }
    parts.push_back(x);
  }
  const Attributes& own = node.attributes();
  return {builder.create(
      kConv,
      {as_type(builder, concat(builder, parts, image.rank() - 1), image),
       node.operand(kWeightOperand), node.operand(kBiasOperand), node.operand(kResidualOperand)},
      Attributes(own.end() - std::ssize(kConvAttributes), own.end()))};
}

constexpr auto kAttributes = [] {
  constexpr std::array kOfImage{required(attr::kShape), optional(attr::kResized),
                                optional(attr::kCoordinates), optional(attr::kRounding)};
  std::array<AttributeSpec, kOfImage.size() + kConvAttributes.size()> all;
  std::ranges::copy(kConvAttributes, std::ranges::copy(kOfImage, all.begin()).out);
  return all;
}();

}  // namespace

constexpr Op kJoinedConv{.name = "joined_conv",
                         .arity = {.required = 2, .most = part_operand(kMostImageParts)},
                         .attributes = kAttributes,
                         .infer = infer_joined_conv,
                         .decompose = decompose_joined_conv};

std::size_t part_count(const Node& node) { return parts_among(node.operands().size()); }

}  // namespace mxc::ops
