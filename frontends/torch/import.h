// Reads the archives that torch.export.save writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace mxc {

struct TorchImportOptions {
  // Narrower ranges for named dimensions; a range of one value fixes the dimension. A name that
  // the model lacks is an error.
  SymbolRanges dims;
  // Archives to put in place of submodules, by the modules' paths.
  std::map<std::string, std::filesystem::path> replacements;
};

struct TorchModel {
  Module module;  // Verified. Its weights stay in the mapped archives.
  std::map<std::string, std::int64_t> source_ops;  // How often the program has each, by name.
};

// True for any of PyTorch's zip formats, even if it is cut short. `import_torch` says which it is.
bool looks_like_torch_archive(std::string_view contents);

TorchModel import_torch(const std::filesystem::path& path, const TorchImportOptions& options = {});

}  // namespace mxc
