// What the printer and the parsers must agree on.
#pragma once

#include "ir/op.h"
#include "ir/text/scanner.h"

namespace mxc::text {

// An op with no operands and one attribute gives it without braces or a name: `iota length`.
inline bool has_bare_attribute(const Op& op) {
  return op.arity.most == 0 && op.attributes.size() == 1;
}

// Reads the name of an op, or raises an Error.
const Op& read_op(Scanner& scanner);
// Reads the name of one of the op's attributes, or raises an Error.
const AttributeInfo& read_key(Scanner& scanner, const Op& op);
// Reads the number after `mxir` or `mxrules`, and refuses one past `newest`.
void read_version(Scanner& scanner, std::int64_t newest);

}  // namespace mxc::text
