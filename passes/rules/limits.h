// What a rule file may ask of mxc. docs/rules.md lists these.
#pragma once

#include <cstdint>

#include "ir/support/limits.h"

namespace mxc::limits {

inline constexpr Limit kRuleFileBytes{
    .most = kMebibyte, .unit = "bytes", .complaint = "the rule file is too large"};
inline constexpr Limit kRules{
    .most = 1024, .unit = "rules", .complaint = "the file has too many rules"};

// These bound the recursion of the search, and that over an expression.
inline constexpr Limit kRuleParameters{
    .most = 64, .unit = "parameters", .complaint = "the rule is too large"};
inline constexpr Limit kRuleStatements{
    .most = 64, .unit = "statements in a block", .complaint = kRuleParameters.complaint};
inline constexpr Limit kRuleOperands{
    .most = 192, .unit = "operands in a block", .complaint = kRuleParameters.complaint};
inline constexpr Limit kRuleClauses{
    .most = 64, .unit = "conditions", .complaint = kRuleParameters.complaint};
inline constexpr Limit kRuleExpressionDepth{
    .most = 32, .unit = "levels", .complaint = "an expression nests too deeply"};
inline constexpr Limit kRuleExpressionTerms{
    .most = 128, .unit = "terms", .complaint = "an expression is too long"};
inline constexpr Limit kRuleConstantElements{
    .most = 1024, .unit = "elements", .complaint = "the constant is too large for a rule"};

// For one pattern at one node. Commutative ops and alternatives multiply the ways to try.
inline constexpr Limit kSearchSteps{
    .most = 200'000, .unit = "steps", .complaint = "the pattern can be tried in too many ways"};
// The most nodes that one product or `through` covers.
inline constexpr int kChainNodes = 8;

}  // namespace mxc::limits
