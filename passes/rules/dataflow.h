// Checks that a rule uses all that it defines, and only what each of its matches has.
#pragma once

#include "ir/text/scanner.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

// For a rule that has passed `check_sorts`. Sets Statement::is_certain. An Error leaves the
// scanner's mark at its place.
void check_dataflow(Definition& rule, text::Scanner& scanner);

}  // namespace mxc::mxrules
