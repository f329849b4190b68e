// Cheaper convolutions. The rules expect convolutions that have their epilogues.
#pragma once

#include "passes/rewrite/rule.h"

namespace mxc {

// No pixel is computed that a stride then skips, or that is a copy of another.
Rules pixel_trimming_rules();
// Sets `winograd` on the convolutions that the algorithm applies to.
Rules winograd_rules();
// A concatenation of channels and nearest resizing become part of the convolution that reads them.
Rules convolution_input_rules();

}  // namespace mxc
