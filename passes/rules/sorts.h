// Checks that each expression of a rule is of the sort that its place asks for.
#pragma once

#include "ir/text/scanner.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

// Also checks that values are defined before their use, and that the pattern binds each name.
// Turns the words of enumerations, and arithmetic on literals, into literals. An Error leaves the
// scanner's mark at its place.
void check_sorts(Definition& rule, text::Scanner& scanner);

}  // namespace mxc::mxrules
