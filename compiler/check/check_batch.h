// The one batch on which a model is checked.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "compiler/data/samples.h"
#include "compiler/engine.h"

namespace mxc {

struct CheckBatch {
  Batch batch;
  std::string description;  // As in `generated inputs: "ids" i64[2, 19]`.
  // If not empty, there is no batch whose outputs show anything; this says why, and what to do.
  std::string obstacle;
};

// What generated masks look like.
enum class Padding : std::uint8_t {
  kTrailing,
  kIrregular,  // Also left padding, a hole and a row of zeros, if the model makes sense of those.
};

// Reads the .npz `inputs`, or generates small inputs if that path is empty. `reference` runs the
// module, and gives the expected outputs.
CheckBatch make_check_batch(const Module& module, const std::filesystem::path& inputs,
                            const Engine& reference, const Observer& observer,
                            Padding padding = Padding::kTrailing);

}  // namespace mxc
