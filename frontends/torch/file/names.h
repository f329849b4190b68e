// Names for the leaves of nested arguments and results, from their pytree specifications.
#pragma once

#include "frontends/torch/file/json.h"

namespace mxc::from_torch {

// `signature` is a ModuleCallSignature, and `named_tuples` lists the fields of each such type.

// The keys on the way to a leaf, joined: "batch_ids" for forward(batch={"ids": ...}). A positional
// argument whose name was not recorded gives blanks.
Names input_names(const Json& signature, const Json& named_tuples);

// "output" for a lone result, "output_0" in a tuple, "logits" in a dictionary or a dataclass.
Names output_names(const Json& signature, const Json& named_tuples);

}  // namespace mxc::from_torch
