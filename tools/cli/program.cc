#include "tools/cli/program.h"

#include <exception>

#include "compiler/failure.h"
#include "tools/cli/console.h"
#include "tools/cli/signals.h"

namespace mxc::cli {

int run_program(const std::function<ExitStatus()>& body) {
  handle_signals();
  try {
    return static_cast<int>(body());
  } catch (const std::exception&) {
    const Error failure = current_failure();
    print_error(failure.what());
    return static_cast<int>(status_of(failure));
  }
}

}  // namespace mxc::cli
