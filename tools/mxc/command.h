// The commands, each in a file of its name.
#pragma once

#include <functional>

#include "tools/cli/arguments.h"
#include "tools/cli/console.h"
#include "tools/cli/exit_status.h"

namespace mxc::cli {

// Runs a command once its arguments are parsed.
using Action = std::function<ExitStatus(Console&)>;

// Each declares its arguments.
Action define_compile(Arguments& arguments);
Action define_run(Arguments& arguments);
Action define_verify(Arguments& arguments);
Action define_bench(Arguments& arguments);
Action define_inspect(Arguments& arguments);
Action define_explain(Arguments& arguments);
Action define_passes(Arguments& arguments);
Action define_suggest(Arguments& arguments);
Action define_check_rules(Arguments& arguments);

}  // namespace mxc::cli
