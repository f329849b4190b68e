// Skips the padding of a batch.
#pragma once

#include "ir/module.h"
#include "passes/rewrite/log.h"

namespace mxc {

// Where padded tokens cannot reach an output (passes/trim/padding_proof.h), finds the tokens that
// can on each run (passes/trim/kept_rows.h), binds their number, and computes those alone.
void skip_padding(Module& module, RewriteLog& log);

// Whether that was done to this module.
bool skips_padding(const Module& module);

}  // namespace mxc
