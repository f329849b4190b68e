#include "ir/folding.h"
#include "ir/ops/convolution.h"
#include "passes/convolution/rules.h"

namespace mxc {
namespace {

bool lacks_permission(const Value& value) {
  const Node& conv = *value.producer();
  return !conv.get(attr::kWinograd) && ops::suits_winograd(conv) &&
         constant_of(conv.operand(ops::kWeightOperand)) != nullptr;
}

}  // namespace

Rules winograd_rules() {
  return {simplification("allow-winograd", pattern::any_of({&ops::kConv}).where(lacks_permission))
              .rewrite([](Match& m, Builder& b) {
                return b.create(ops::kConv, m.root().operands(),
                                with(m.root().attributes(), attr::kWinograd(true)));
              })};
}

}  // namespace mxc
