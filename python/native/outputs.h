// From a run's outputs to Python objects that share their memory.
#pragma once

#include <nanobind/nanobind.h>

#include "compiler/serving/served_model.h"

namespace mxc::python {

void define_outputs(nanobind::module_& module);

// Of a tensor on the host that is not bf16.
nanobind::object to_numpy(const OwnedTensor& tensor);

// An mxc.Tensor.
nanobind::object to_dlpack(const OwnedTensor& tensor);

}  // namespace mxc::python
