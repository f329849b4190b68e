// The classes Model and StopFlag.
#pragma once

#include <nanobind/nanobind.h>

namespace mxc::python {

void define_model(nanobind::module_& module);

}  // namespace mxc::python
