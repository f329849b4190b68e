// Writes a module as a lit test that checks one pass.
#pragma once

#include <string>
#include <string_view>

#include "compiler/options.h"

namespace mxc {

// `text` as one word of a shell's command.
std::string shell_word(std::string_view text);

// What follows the file in the `mxc-opt` command that checks `pass`. It loads the options' rule
// files and plug-ins, from any folder.
std::string check_arguments(const CompileOptions& options, std::string_view pass, double tolerance);

// What lit reads as `text` in a RUN line.
std::string without_substitutions(std::string_view text);

// `arguments` go into the RUN line as they are; it is an Error if they would end it.
// No name in `title` or `ir` can become a command that lit would run.
std::string lit_test(std::string_view arguments, std::string_view title, std::string_view ir);

}  // namespace mxc
