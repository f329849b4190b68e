// From a user's named arrays to a model's inputs.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/data/npz.h"
#include "compiler/observer.h"
#include "ir/module.h"

namespace mxc {

// Raises the Error that names --keep-input if `name` is an input that became a constant.
void refuse_frozen_input(const Module& module, const std::string& name);

// The array in the type of the module's input at `index`. A float of another width, or an integer
// or bool that keeps its value, is converted with a warning; any other type is an Error.
Tensor convert_input(const Module& module, std::size_t index, const Tensor& array,
                     const Observer& observer);

// Puts the arrays in the module's order, converts them so, and checks them against its contract.
// Arrays named after outputs are passed over.
Tensors arrange_inputs(const Module& module, const NamedTensors& arrays, const Observer& observer);

// The same for the arrays of an .npz. Errors name the file.
Tensors read_inputs(const Module& module, const std::filesystem::path& path,
                    const Observer& observer);

// The names and types, as in `"ids" i64[2, 19], "mask" i64[2, 19]`.
std::string describe_inputs(const Module& module, std::span<const Tensor> inputs);

}  // namespace mxc
