// Makes the values inside a model visible.
#pragma once

#include <functional>

#include "ir/builder.h"
#include "ir/module.h"

namespace mxc {

// The floats of the outermost graph, in order, but for weights and what is made of weights alone.
Values activations_of(const Module& module);
// The same with those under a `bind`. Like the others, each run computes them once.
Values unconditional_activations_of(const Module& module);

// A copy that has, after its own outputs, those that `expose` makes from each of `values`. These
// are unconditional activations. The default exposes the value itself.
Module with_outputs(
    const Module& module, const Values& values,
    const std::function<Values(Builder&, Value*)>& expose = [](Builder&, Value* value) {
      return Values{value};
    });

// A copy in which each of `values` is a further output, and its users read a further input instead.
Module cut_at(const Module& module, const Values& values);

}  // namespace mxc
