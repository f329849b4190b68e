#include "compiler/rule_check/pattern_instance.h"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "compiler/rule_check/declarations.h"
#include "compiler/rule_check/sketch.h"
#include "ir/ops/assembly.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/registry.h"
#include "ir/ops/resize.h"
#include "ir/ops/source.h"

namespace mxc::rule_check {
namespace {

using Form = Pattern::Form;
using Kind = Form::Kind;

// A test is a black box, so its part is made again until it passes.
constexpr int kTriesForTest = 4;
// How deep the nodes go that stand in front of the pattern.
constexpr int kContextDepth = 2;

// Works from the root to the leaves, and asks each part for the type that its user needs.
class Generator {
 public:
  Generator(Palette& palette, Builder& builder, bool has_context)
      : palette_(&palette),
        builder_(&builder),
        declarations_(palette),
        context_left_(has_context ? kContextDepth : 0) {}

  const Declarations& declarations() const { return declarations_; }

  Value* make_root(const Pattern& pattern) {
    const TensorType wanted{.dtype = palette_->theme(), .shape = palette_->shape()};
    if (pattern.form().kind != Kind::kAny) {
      return make(pattern, wanted);
    }
    const std::span<const Op* const> all = ops::all();
    return make_node(*all[choices().below(std::ssize(all))], {}, wanted);
  }

 private:
  Choices& choices() const { return palette_->choices(); }

  Value* make(const Pattern& pattern, TensorType wanted) {
    const Form& form = pattern.form();
    if (const auto found = made_.find(&form); found != made_.end()) {
      return found->second;
    }
    if (form.statement != nullptr) {
      wanted = declarations_.type(*form.statement, wanted);
    }
    Value* value = make_form(form, wanted);
    if (form.statement != nullptr) {
      declarations_.define(*form.statement, value);
    }
    made_[&form] = value;
    return value;
  }

  Value* make_form(const Form& form, const TensorType& wanted) {
    switch (form.kind) {
      case Kind::kAny:
        return form.statement != nullptr && form.statement->is_constant
                   ? ops::constant(*builder_, palette_->constant(wanted))
                   : make_leaf(wanted, 0.15);
      case Kind::kScalar:
        return ops::scalar(*builder_, wanted.dtype,
                           form.number ? *form.number : palette_->number());
      case Kind::kOp:
        return make_node(*form.ops[choices().below(std::ssize(form.ops))], form, wanted);
      case Kind::kEither: {
        const std::int64_t taken = choices().below(std::ssize(form.parts));
        return choices().within(taken, [&] { return make(form.parts[taken], wanted); });
      }
      case Kind::kProduct:
        return form.as_written && (!is_float(wanted.dtype) || !choices().chance(0.7))
                   ? make(*form.as_written, wanted)
                   : make_product(form, wanted);
      case Kind::kThrough:
        return make_chain(form, choices().among({0, 0, 1, 1, 2}), wanted);
      case Kind::kWhere:
        return make_passing(form, wanted);
      case Kind::kAbsent:
        break;
    }
    fail("an operand that is needed is absent");
  }

  // An input, a constant or an earlier leaf. A rule in C++ may look beyond its pattern, so for one
  // of those it may also be a node.
  Value* make_leaf(const TensorType& type, double context_share) {
    if (context_left_ > 0 && choices().chance(context_share)) {
      const auto* op = choices().among({&ops::kTranspose, &ops::kTranspose, &ops::kBroadcast,
                                        &ops::kBroadcast, &ops::kReshape, &ops::kAdd, &ops::kMul,
                                        &ops::kMatmul, &ops::kResize, &ops::kConcat});
      --context_left_;
      Value* value = make_node(*op, {}, type);
      ++context_left_;
      return value;
    }
    const auto twin = std::ranges::find(leaves_, type, &Value::type);
    if (twin != leaves_.end() && choices().chance(0.08)) {
      return *twin;
    }
    for (const Dim& dim : type.shape) {
      require(dim.bounds().low >= 0, "a size might be negative");
    }
    return leaves_.emplace_back(is_static(type.shape) && palette_->prefers_constant()
                                    ? ops::constant(*builder_, palette_->constant(type))
                                    : builder_->graph().add_argument(type));
  }

  bool is_free(const Form& form) const {
    const bool is_stated = form.statement != nullptr &&
                           form.statement->type.shape.kind != mxrules::Expression::Kind::kAnything;
    if (made_.contains(&form) || is_stated) {
      return false;
    }
    return form.kind == Kind::kWhere ? is_free(form.parts.front().form())
                                     : form.kind == Kind::kAny || form.kind == Kind::kScalar;
  }

  Value* make_node(const Op& op, const Form& form, const TensorType& wanted) {
    const auto make_operand = [&](std::size_t index, const TensorType& type) {
      return index < form.parts.size() ? make(form.parts[index], type) : make_leaf(type, 0.25);
    };
    const auto is_free_operand = [&](std::size_t index) {
      return index >= form.parts.size() || is_free(form.parts[index].form());
    };
    Value* value = sketch(op, form, {.make = make_operand, .is_free = is_free_operand}, wanted);
    const Node& node = *value->producer();
    return op.traits.commutative && choices().chance(0.3)
               ? builder_->create(op, {node.operand(1), node.operand(0)}, node.attributes())
               : value;
  }

  Value* sketch(const Op& op, const Form& form, Sketch::Operands operands,
                const TensorType& wanted) {
    Sketch node(op, form, std::move(operands), *builder_, *palette_, declarations_);
    fill_in(node, wanted);
    return node.create();
  }

  Value* make_chain(const Form& form, int length, const TensorType& wanted) {
    if (length == 0) {
      return make(form.parts.front(), wanted);
    }
    const auto make_link = [&](std::size_t, const TensorType& type) {
      return make_chain(form, length - 1, type);
    };
    return sketch(*form.ops[choices().below(std::ssize(form.ops))], {},
                  {.make = make_link, .is_free = [](std::size_t) { return false; }}, wanted);
  }

  Value* make_passing(const Form& form, const TensorType& wanted) {
    const std::map<const Form*, Value*> before = made_;
    for (int i = 0; i < kTriesForTest; ++i) {
      Value* value = choices().within(i, [&] {
        const bool narrows = i > 0 && is_free(form);
        const Shape shape = narrows ? palette_->narrowed(wanted.shape) : wanted.shape;
        return make(form.parts.front(), {.dtype = wanted.dtype, .shape = shape});
      });
      if (form.test(*value)) {
        return value;
      }
      made_ = before;
    }
    fail("a part of the pattern does not pass its test");
  }

  // In any order and bracketing, with the coefficient as one factor, as two, or as a divisor.
  Value* make_product(const Form& form, TensorType frame) {
    std::vector<const Pattern*> parts;
    parts.reserve(form.parts.size());
    for (const Pattern& part : form.parts) {
      parts.push_back(&part);
    }
    std::ranges::stable_partition(parts,
                                  [&](const Pattern* part) { return !is_free(part->form()); });
    Values factors;
    for (const Pattern* part : parts) {
      const bool is_whole = factors.empty() && (parts.size() == 1 || !choices().chance(0.25));
      const TensorType wanted{.dtype = frame.dtype,
                              .shape = is_whole ? frame.shape : palette_->narrowed(frame.shape)};
      const Value* factor = factors.emplace_back(
          choices().within(factors.size(), [&] { return make(*part, wanted); }));
      frame = {.dtype = factor->dtype(), .shape = joined(frame.shape, factor->shape())};
    }
    require(!factors.empty(), "a product has only numbers");
    const auto take = [&] {
      const auto place = factors.begin() + choices().below(std::ssize(factors));
      Value* factor = *place;
      factors.erase(place);
      return factor;
    };
    std::vector<double> numbers = coefficients(form, factors.size());
    while (!numbers.empty() || factors.size() > 1) {
      Values operands{take()};
      const Op* op = &ops::kMul;
      if (factors.empty() || (!numbers.empty() && choices().chance(0.5))) {
        op = choices().chance(0.3) ? &ops::kDiv : op;
        operands.push_back(ops::scalar(*builder_, frame.dtype,
                                       op == &ops::kDiv ? 1 / numbers.back() : numbers.back()));
        numbers.pop_back();
      } else {
        operands.push_back(take());
      }
      if (op == &ops::kMul && choices().chance(0.3)) {
        std::ranges::reverse(operands);
      }
      factors.push_back(builder_->create(*op, operands));
    }
    return factors.front();
  }

  std::vector<double> coefficients(const Form& product, std::size_t factors) {
    const double number = product.number ? *product.number : palette_->number();
    if (choices().chance(0.15)) {
      return {2, number / 2};
    }
    return number == 1 && factors > 1 ? std::vector<double>() : std::vector{number};
  }

  Palette* palette_;
  Builder* builder_;
  Declarations declarations_;
  int context_left_;
  std::map<const Form*, Value*> made_;
  Values leaves_;
};

}  // namespace

Draft instantiate(const Pattern& pattern, Palette& palette, Builder& builder) {
  Generator generator(palette, builder, pattern.form().definition == nullptr);
  return {.result = generator.make_root(pattern), .names = generator.declarations().values()};
}

}  // namespace mxc::rule_check
