// Rules as text (.mxrules). docs/rules.md describes the format.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "passes/rewrite/rule.h"

namespace mxc {

class PassSet;

inline constexpr std::int64_t kRulesFormatVersion = 1;

// The op of the node that a fusion without a replacement makes. It has the form of `fused`.
using FusionOps = std::function<const Op&(std::string_view rule)>;

struct RuleFileOptions {
  std::string file_name = "<text>";
  FusionOps fusion_ops;  // Empty for `fused` itself.
};

// Returns the rules in their order, or raises an Error with the line, the column and a caret.
Rules parse_rules(std::string_view text, const RuleFileOptions& options = {});

// Adds the file's rules as a pass `rules-STEM` before `fuse-elementwise`, and those that say
// `before PASS` as passes `rules-STEM-before-PASS`.
void add_rule_passes(PassSet& passes, std::string_view text, const RuleFileOptions& options);

// The text of a rule file. Raises an Error if it is unreadable or too large.
std::string read_rule_file(const std::string& path);

// The rules of one of the files that are built in, such as "activations.mxrules".
const Rules& builtin_rules(std::string_view file_name);

}  // namespace mxc
