// Reads what torch.export.save writes. Nothing is unpickled.
#pragma once

#include <memory>

#include "frontends/torch/program.h"
#include "ir/support/mapped_file.h"

namespace mxc::from_torch {

// Raises an Error that says what the file is, if it is another of PyTorch's formats.
Program read_program(const std::shared_ptr<const MappedFile>& file);

}  // namespace mxc::from_torch
