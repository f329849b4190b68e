// `mxc inspect --html`: one page, which needs no other file, about a model and what it becomes.
//
// listing.h numbers a graph's nodes, folding.h groups them into small sheets, and drawing.h lays
// those out. data.h writes that and the figures as JSON, which the scripts in web/ show.
#pragma once

#include <filesystem>

#include "compiler/jobs/inspect.h"

namespace mxc {

struct PageOptions {
  bool operator==(const PageOptions&) const = default;

  std::filesystem::path output;
  std::filesystem::path inputs;  // An .npz; if empty, inputs are generated.
  int threads = 0;
  bool measures_time = true;
  bool measures_error = true;
};

// Where a figure cannot be had, it warns, and the page says why. Inputs that were given must fit.
InspectReport inspect_and_draw(const InspectJob& job, const PageOptions& options,
                               const Observer& observer = {});

}  // namespace mxc
