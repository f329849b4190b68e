#include "ir/ops/layout.h"

#include <algorithm>

#include "ir/ops/assembly.h"
#include "ir/ops/matmul.h"
#include "passes/rewrite/rebuild.h"
#include "passes/rules/rule_file.h"
#include "passes/simplify/rules.h"

namespace mxc {
namespace {

using namespace pattern;

// Each of these does nothing if it keeps the type, which the driver checks.
Rule idle_layout() {
  const Pattern x = any();
  const Pattern forward_slice = op(ops::kSlice, {x}).where([](const Value& value) {
    return value.producer()->get(attr::kStep) > 0;
  });
  return simplification("idle-layout", either({op(ops::kReshape, {x}), forward_slice,
                                               op(ops::kConcat, {x}), op(ops::kPad, {x, any()})}))
      .rewrite([=](Match& m, Builder&) { return m[x]->shape() == m.shape() ? m[x] : nullptr; });
}

// A slice that lies within one part of a concatenation.
Rule slice_of_concat() {
  const Pattern whole = any_of({&ops::kConcat});
  return simplification("slice-of-concat", op(ops::kSlice, {whole}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const std::int64_t axis = m.root().get(attr::kAxis);
        const Dim& size = m.root().get(attr::kSize);
        if (m.node(whole).get(attr::kAxis) != axis || m.root().get(attr::kStep) != 1) {
          return nullptr;
        }
        Dim start = m.root().get(attr::kStart);
        for (Value* part : m.node(whole).operands()) {
          if (proved(at_least(start, 0)) && proved(at_most(start + size, part->dim(axis)))) {
            return ops::slice(b, part, axis, start, size);
          }
          start = start - part->dim(axis);
        }
        return nullptr;
      });
}

Rule drop_empty_parts() {
  return simplification("drop-empty-parts", any_of({&ops::kConcat}))
      .rewrite([](Match& m, Builder& b) -> Value* {
        Values parts = m.root().operands();
        const std::size_t dropped = std::erase_if(
            parts, [&](const Value* part) { return part->dim(m.root().get(attr::kAxis)) == 0; });
        return dropped > 0 && !parts.empty() ? rebuild(b, m.root(), parts) : nullptr;
      });
}

// A linear takes rows in any arrangement, so they need not be flattened for it.
Rule unflatten_linear() {
  const Pattern rows = any().where([](const Value& value) { return value.rank() > 0; });
  const Pattern flat = op(ops::kReshape, {rows});
  const Pattern product = op_starting(ops::kLinear, {flat});
  return simplification("unflatten-linear", op(ops::kReshape, {product}))
      .rewrite([=](Match& m, Builder& b) -> Value* {
        const Node& linear = m.node(product);
        if (!m[product]->has_one_use() || linear.operand(ops::kResidualOperand) != nullptr) {
          return nullptr;
        }
        b.set_origin(linear.origin());
        Value* input = m[rows];
        // Where the flattening also joins heads, the rows take the arrangement of the result.
        if (input->dim(-1) != m[flat]->dim(-1)) {
          Shape shape = m.shape();
          if (shape.empty() || shape.back() != m[product]->dim(-1)) {
            return nullptr;
          }
          shape.back() = m[flat]->dim(-1);
          input = ops::reshape(b, input, shape);
        }
        return ops::reshape(b, rebuild(b, linear, ops::kInputOperand, input), m.shape());
      });
}

}  // namespace

Rules layout_rules() {
  return join({{idle_layout()},
               builtin_rules("layout.mxrules"),
               {slice_of_concat(), drop_empty_parts(), unflatten_linear()}});
}

}  // namespace mxc
