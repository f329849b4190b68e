#include "compiler/rule_check/declarations.h"

#include <algorithm>
#include <utility>

#include "ir/ops/attributes.h"

namespace mxc::rule_check {
namespace {

using mxrules::Expression;
using Kind = Expression::Kind;

constexpr const char* kTwoKinds = "a name stands for things of two kinds";

template <typename T>
T as(const Attribute& value) {
  const T* held = std::get_if<T>(&value);
  require(held != nullptr, kTwoKinds);
  return *held;
}

const Expression* setting_of(const mxrules::Statement& statement, const AttributeInfo* key) {
  const auto found = std::ranges::find(statement.settings, key, &mxrules::Setting::key);
  return found == statement.settings.end() ? nullptr : &found->value;
}

}  // namespace

TensorType Declarations::type(const mxrules::Statement& statement, TensorType wanted) {
  using Family = mxrules::TypePattern::Family;
  const mxrules::TypePattern& stated = statement.type;
  if (stated.family == Family::kFloat && !is_float(wanted.dtype)) {
    wanted.dtype = palette_->float_dtype();
  } else if (stated.family == Family::kInteger && !is_integer(wanted.dtype)) {
    wanted.dtype = is_integer(palette_->theme()) ? palette_->theme() : DType::kI32;
  }
  wanted.dtype = as<DType>(nearest(stated.dtype, wanted.dtype));
  for (const Expression* shape : {setting_of(statement, &attr::kShape), &stated.shape}) {
    // One that speaks of a value has to wait for that value.
    if (shape != nullptr && shape->kind != Kind::kCall) {
      wanted.shape = as<Shape>(nearest(*shape, wanted.shape));
    }
  }
  return wanted;
}

Attribute Declarations::attribute(const mxrules::Statement& statement,
                                  const NamedAttribute& proposal, std::int64_t rank) {
  const Expression* stated = setting_of(statement, proposal.key);
  if (stated == nullptr) {
    const auto spec =
        std::ranges::find(statement.op->attributes, proposal.key, &AttributeSpec::key);
    return spec->optional ? proposal.key->zero() : proposal.value;
  }
  const Attribute wide = mxrules::widen(proposal.value);
  const Attribute value = nearest(*stated, wide);
  require(value.index() == wide.index() || std::holds_alternative<double>(wide), kTwoKinds);
  return mxrules::narrow(value, *proposal.key, mxrules::holds_axes(*proposal.key) ? rank : 0);
}

void Declarations::define(const mxrules::Statement& statement, const Value* value) {
  values_[statement.name] = value;
}

Attribute Declarations::nearest(const Expression& expression, const Attribute& proposal) {
  if (expression.kind == Kind::kAnything) {
    return proposal;
  }
  if (expression.kind == Kind::kName) {
    return names_.try_emplace(expression.name, proposal).first->second;
  }
  if (const Shape* list = std::get_if<Shape>(&proposal);
      list != nullptr && expression.kind == Kind::kList) {
    return nearest_list(expression, *list);
  }
  return mxrules::evaluate(expression, scope());
}

Shape Declarations::nearest_list(const Expression& list, Shape proposal) {
  const auto rest = std::ranges::find(list.parts, Kind::kRest, &Expression::kind);
  const bool has_rest = rest != list.parts.end();
  const std::int64_t single = std::ssize(list.parts) - (has_rest ? 1 : 0);
  proposal = palette_->ranked(std::move(proposal), single, has_rest ? kMaxRank : single);
  Shape shape;
  auto next = proposal.begin();
  for (const Expression& part : list.parts) {
    if (!has_rest || &part != &*rest) {
      shape.push_back(as<Dim>(nearest(part, *next++)));
      continue;
    }
    Shape run(next, next + (std::ssize(proposal) - single));
    next += std::ssize(run);
    if (!part.name.empty()) {
      run = as<Shape>(names_.try_emplace(part.name, run).first->second);
    }
    shape.insert(shape.end(), run.begin(), run.end());
  }
  return shape;
}

mxrules::Scope Declarations::scope() {
  const auto name = [this](const std::string& wanted) {
    if (!names_.contains(wanted)) {
      names_.emplace(wanted, palette_->size());
    }
    return names_.at(wanted);
  };
  const auto value = [this](const std::string& wanted) {
    require(values_.contains(wanted), "{} is needed before it is made", wanted);
    return values_.at(wanted);
  };
  return {.name = name, .value = value};
}

}  // namespace mxc::rule_check
