// Reads the rules of a file, as they are written.
#pragma once

#include <string_view>
#include <vector>

#include "ir/text/scanner.h"
#include "passes/rules/definition.h"

namespace mxc::mxrules {

// Each definition has passed the checks of sorts.h and dataflow.h. An Error leaves the scanner's
// mark at its place.
std::vector<Definition> parse_definitions(text::Scanner& scanner, std::string_view file_name);

}  // namespace mxc::mxrules
