// Where exceptions become a status and a message.
#pragma once

#include <string_view>

#include "api/include/mxc/mxc.h"
#include "ir/support/error.h"

namespace mxc::capi {

// Keeps the message of the exception that is being handled, for mxc_last_error. It allocates
// nothing.
mxc_status report_current_exception() noexcept;

// The body of every function of the C API that can fail.
template <typename Action>
mxc_status guarded(const Action& action) noexcept {
  try {
    action();
    return MXC_OK;
  } catch (...) {
    return report_current_exception();
  }
}

// What the argument with this name points to.
template <typename T>
T& required(T* argument, std::string_view name) {
  require(argument != nullptr, "the argument `{}` is NULL", name);
  return *argument;
}

// An argument that receives a pointer. It is null from here on, until the call has succeeded.
template <typename T>
T*& cleared(T** argument, std::string_view name) {
  return required(argument, name) = nullptr;
}

}  // namespace mxc::capi
