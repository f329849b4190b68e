// What the commands and the Python package tell a user of an exception.
#pragma once

#include "ir/support/error.h"

namespace mxc {

// The std::exception that is being handled, with its kind and its whole message. That of a fault
// in mxc says so, and where it was noticed.
Error current_failure();

}  // namespace mxc
