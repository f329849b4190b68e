#include <algorithm>

#include "ir/ops/convolution.h"
#include "ir/ops/layout.h"
#include "ir/ops/resize.h"
#include "passes/convolution/rules.h"
#include "passes/rewrite/rebuild.h"

namespace mxc {
namespace {

using namespace pattern;

// Whether each pixel of the result comes from one pixel of the image.
bool is_pointwise(const Node& node) {
  const auto is_zero = [](const Dim& pad) { return pad == 0; };
  return node.is(ops::kConv) && !node.get(attr::kTransposed) &&
         element_count(std::span(node.operand(ops::kWeightOperand)->shape()).subspan(2)) == 1 &&
         std::ranges::all_of(node.get(attr::kPadsBefore), is_zero) &&
         std::ranges::all_of(node.get(attr::kPadsAfter), is_zero);
}

bool is_strided(const Node& conv) {
  return std::ranges::any_of(conv.get(attr::kStrides), [](std::int64_t step) { return step > 1; });
}

bool is_only_read_with(const Value& image, const Extents& strides) {
  return std::ranges::all_of(image.uses(), [&](const Use& use) {
    const Node& user = *use.user;
    return is_pointwise(user) && user.get(attr::kStrides) == strides &&
           std::ranges::count(user.operands(), &image) == 1 &&
           user.operand(ops::kInputOperand) == &image && &user.graph() == &image.graph();
  });
}

// Every strides-th pixel of a convolution's result, which has this shape.
Value* sampled(Builder& b, const Node& conv, const Extents& strides, const Shape& shape) {
  Extents steps = conv.get(attr::kStrides);
  Values operands = conv.operands();
  for (std::int64_t axis = 0; axis < std::ssize(steps); ++axis) {
    steps[axis] = checked_multiply(steps[axis], strides[axis]);
    if (operands.size() > ops::kResidualOperand) {
      operands.back() = ops::slice(b, operands.back(), axis + 1, 0, shape[axis + 1], strides[axis]);
    }
  }
  return b.create(ops::kConv, operands, with(conv.attributes(), attr::kStrides(steps)));
}

// Each reader gets its own copy of the earlier convolution, and the copies are then merged.
Rule earlier_stride() {
  const Pattern earlier = any_of({&ops::kConv});
  return simplification("earlier-stride", op_starting(ops::kConv, {earlier}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Node& first = m.node(earlier);
        const Extents& strides = m.root().get(attr::kStrides);
        // A stride rules out Winograd's algorithm, which saves more than a single one of 2 does.
        const bool gains = !ops::suits_winograd(first) || element_count(strides) >= 4;
        if (!is_strided(m.root()) || first.get(attr::kTransposed) || !gains ||
            !is_only_read_with(*m[earlier], strides)) {
          return nullptr;
        }
        Values operands = m.root().operands();
        b.set_origin(first.origin());
        operands.front() = sampled(b, first, strides, m.shape());
        b.set_origin(m.root().origin());
        return b.create(ops::kConv, operands,
                        with(m.root().attributes(), attr::kStrides(Extents(strides.size(), 1))));
      });
}

bool repeats_pixels(const Value& value) {
  const Node& resize = *value.producer();
  const Value* x = resize.operand(0);
  bool grows = ops::picks_pixels(resize);
  for (std::int64_t axis = 0; grows && axis < x->rank(); ++axis) {
    grows = proved(at_least(value.dim(axis), x->dim(axis)));
  }
  return grows;
}

// conv(resize(x)) = resize(conv(x)), where the convolution is pointwise.
Rule later_upsampling() {
  const Pattern x = any();
  const Pattern enlarged = op(ops::kResize, {x}).where(repeats_pixels);
  return simplification("later-upsampling", op_starting(ops::kConv, {enlarged}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        if (!is_pointwise(m.root()) || is_strided(m.root()) || !m[enlarged]->has_one_use() ||
            m.root().operand(ops::kResidualOperand) != nullptr) {
          return nullptr;
        }
        Value* small = rebuild(b, m.root(), ops::kInputOperand, m[x]);
        return b.create(ops::kResize, {small},
                        with(m.node(enlarged).attributes(), attr::kShape(m.shape())));
      });
}

}  // namespace

Rules pixel_trimming_rules() { return {earlier_stride(), later_upsampling()}; }

}  // namespace mxc
