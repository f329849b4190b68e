// Mutators that know enough of each format to get past its envelope.
#pragma once

#include <string>
#include <string_view>

#include "test/fuzz/mutate/chance.h"

namespace mxc::fuzz {

// Makes one change in `file`, perhaps with a part of `donor`. Either may hold any bytes, and they
// may be the same.
using Mutator = std::string(std::string_view file, std::string_view donor, Chance& chance);

// For any text of words, numbers, strings and bracketed lists: the IR's, JSON, Python's literals.
Mutator mutate_text;
// Changes a part or the header, and then repairs the sizes and checksums.
Mutator mutate_mxc;
// Change a member and pack the archive again, or else change the container.
Mutator mutate_pt2;
Mutator mutate_npz;
// Changes a field of the protobuf, and then repairs the lengths around it.
Mutator mutate_onnx;

}  // namespace mxc::fuzz
