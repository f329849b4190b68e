// The pattern of a rule in text, as the search takes it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "passes/rewrite/match.h"
#include "passes/rewrite/pattern.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

class LoweredPattern {
 public:
  explicit LoweredPattern(std::shared_ptr<const Definition> rule);

  const Definition& rule() const { return *rule_; }
  const Pattern& root() const { return parts_.at(rule_->pattern.result.name); }

  // Null for a value that the match lacks.
  Value* value(const Match& match, const std::string& name) const { return match[parts_.at(name)]; }
  // It refers to `match`.
  Scope scope(const Match& match) const;

 private:
  std::optional<Attribute> bound_in(const Statement& statement, const Match& match,
                                    const std::string& name) const;

  std::shared_ptr<const Definition> rule_;
  std::map<std::string, Pattern> parts_;
};

}  // namespace mxc::mxrules
