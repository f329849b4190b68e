#include <cmath>

#include "ir/folding.h"
#include "ir/ops/assembly.h"
#include "ir/ops/joined_convolution.h"
#include "passes/convolution/rules.h"

namespace mxc {
namespace {

using namespace pattern;

// Whether each scale is the ratio of the two lengths, and so need not be given.
bool has_implied_scales(const Node& resize) {
  const std::vector<double>& scales = resize.get(attr::kScales);
  bool implied = true;
  for (std::int64_t axis = 0; implied && axis < std::ssize(scales); ++axis) {
    implied = scales[axis] == std::floor(scales[axis]) &&
              proved(equal(resize.operand(0)->dim(axis) * std::llround(scales[axis]),
                           resize.result()->dim(axis)));
  }
  return implied;
}

bool rounds_alike(const Node& a, const Node& b) {
  return a.get(attr::kCoordinates) == b.get(attr::kCoordinates) &&
         a.get(attr::kRounding) == b.get(attr::kRounding);
}

// The `resize` that makes a part, if the convolution can take it over.
const Node* mergeable_resize(const Value* part) {
  const Node* resize = part->defined_by(ops::kResize);
  const bool mergeable = resize != nullptr && part->has_one_use() && ops::picks_pixels(*resize) &&
                         has_implied_scales(*resize);
  return mergeable ? resize : nullptr;
}

Values parts_of(Value* image) {
  const Node* concat = image->defined_by(ops::kConcat);
  const bool mergeable = concat != nullptr && image->has_one_use() &&
                         concat->get(attr::kAxis) == image->rank() - 1 &&
                         concat->operands().size() <= ops::kMostImageParts;
  return mergeable ? concat->operands() : Values{image};
}

Value* join_input(Match& m, Builder& b) {
  const Node& conv = m.root();
  Value* image = conv.operand(ops::kInputOperand);
  if (conv.get(attr::kGroups) != 1 || conv.get(attr::kTransposed) ||
      constant_of(conv.operand(ops::kWeightOperand)) == nullptr ||
      &image->graph() != &conv.graph()) {
    return nullptr;
  }
  const Values parts = parts_of(image);
  Values operands = conv.operands();
  operands.resize(ops::part_operand(parts.size()));
  Attributes attributes = with(conv.attributes(), attr::kShape(image->shape()));
  Origin origin = conv.origin();
  Extents resized;
  const Node* first = nullptr;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    operands[ops::part_operand(part)] = parts[part];
    const Node* resize = mergeable_resize(parts[part]);
    if (resize != nullptr && (first == nullptr || rounds_alike(*first, *resize))) {
      first = first != nullptr ? first : resize;
      operands[ops::part_operand(part)] = resize->operand(0);
      resized.push_back(static_cast<std::int64_t>(part));
      origin.merge(resize->origin());
    }
  }
  if (first != nullptr) {
    attributes.insert(attributes.end(),
                      {attr::kResized(resized), attr::kCoordinates(first->get(attr::kCoordinates)),
                       attr::kRounding(first->get(attr::kRounding))});
  } else if (parts.size() == 1) {
    return nullptr;
  }
  origin.merge(image->producer()->origin());
  b.set_origin(origin);
  return b.create(ops::kJoinedConv, operands, attributes);
}

}  // namespace

Rules convolution_input_rules() {
  const Pattern assembled = any_of({&ops::kConcat, &ops::kResize});
  return {simplification("joined-conv", op_starting(ops::kConv, {assembled})).rewrite(join_input)};
}

}  // namespace mxc
