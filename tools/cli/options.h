// The options that several commands have, and the numbers that options take.
#pragma once

#include <filesystem>
#include <string_view>

#include "compiler/options.h"
#include "tools/cli/arguments.h"

namespace mxc::cli {

void add_model(Arguments& arguments, std::filesystem::path& model);
void add_compile_options(Arguments& arguments, CompileOptions& options);
// --disable-pass, --print-after, --time-passes, and the extensions.
void add_pass_options(Arguments& arguments, CompileOptions& options);
// --rules and --plugin.
void add_extensions(Arguments& arguments, CompileOptions& options);
void add_target(Arguments& arguments, CompileOptions& options);
void add_json(Arguments& arguments, bool& json);
// --inputs, for a command that can generate them at the usual sizes.
void add_timing_inputs(Arguments& arguments, std::filesystem::path& inputs);
void add_threads(Arguments& arguments, int& threads);
// --threads and --interpret.
void add_engine_options(Arguments& arguments, EngineOptions& options);

// Each raises an Error that says what it expected.
int parse_integer(std::string_view text, int low, int high);
double parse_tolerance(const std::string& text);

}  // namespace mxc::cli
