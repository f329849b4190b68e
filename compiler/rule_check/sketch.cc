#include "compiler/rule_check/sketch.h"

#include <algorithm>

namespace mxc::rule_check {

bool Sketch::has(std::size_t index) const {
  if (index >= form_->parts.size()) {
    return index < op_->arity.required || (!form_->has_all_operands && choices().chance(0.4));
  }
  const Pattern::Form& part = form_->parts[index].form();
  return part.kind != Pattern::Form::Kind::kAbsent &&
         (!part.may_be_absent || choices().chance(0.5));
}

TensorType Sketch::operand(std::size_t index, const TensorType& wanted) {
  operands_.resize(std::max(operands_.size(), index + 1));
  operands_[index] = choices().within(index, [&] { return source_.make(index, wanted); });
  return operands_[index]->type();
}

void Sketch::optional_operand(std::size_t index, const TensorType& wanted) {
  if (index < op_->arity.most && has(index)) {
    operand(index, wanted);
  }
}

Extents Sketch::expect(const AttributeKey<Extents>& key, const Extents& proposal) const {
  if (form_->statement != nullptr) {
    for (const mxrules::Setting& setting : form_->statement->settings) {
      if (setting.key == &key && setting.value.kind == mxrules::Expression::Kind::kList) {
        const std::int64_t rank = std::ssize(setting.value.parts);
        return key.read(declarations_->attribute(*form_->statement, key(proposal), rank));
      }
    }
  }
  return proposal;
}

const Attribute& Sketch::settle(NamedAttribute proposal) {
  if (const Attribute* fixed = find(form_->attributes, *proposal.key)) {
    proposal.value = *fixed;
  } else if (form_->statement != nullptr && form_->statement->op == op_) {
    const Value* first = operands_.empty() ? nullptr : operands_.front();
    proposal.value =
        declarations_->attribute(*form_->statement, proposal, first != nullptr ? first->rank() : 0);
  }
  return attributes_.emplace_back(std::move(proposal)).value;
}

Value* Sketch::create() {
  for (const AttributeSpec& spec : op_->attributes) {
    if (find(attributes_, *spec.key) == nullptr) {
      settle({.key = spec.key, .value = palette_->attribute(*spec.key)});
    }
  }
  const Values& results = builder_->create_node(*op_, operands_, attributes_).results();
  require(results.size() == 1, "{} does not have one result", op_->name);
  return results.front();
}

}  // namespace mxc::rule_check
