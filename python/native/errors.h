// Errors and warnings on their way to Python.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/observer.h"
#include "python/native/gil.h"

namespace mxc::python {

// Ends a job for which a signal's handler has raised the thread's pending exception.
class Interrupted : public std::exception {};

// Makes each exception one of mxc._errors, unless one is pending already.
void translate_errors();

// For work without the lock. Each stage is a chance to be interrupted.
Observer make_observer(WithoutGil& released, std::vector<std::string>& warnings);

// Through the `warnings` module.
void warn(const std::string& message);

// A byte that is not UTF-8 becomes a lone surrogate, as in the names of files.
nanobind::str to_str(std::string_view text);

}  // namespace mxc::python
