// An ONNX model that is being written, with its data file if it needs one.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "frontends/onnx/export.h"
#include "runtime/file/output_file.h"

namespace mxc {

// Whenever the process ends, the path holds a model together with its own data: the old, or the
// new.
class OnnxFiles {
 public:
  explicit OnnxFiles(const std::filesystem::path& path);

  // `claim_data` gets the data file's path before that is created, and may refuse it.
  void write(const Module& module, const OnnxExportOptions& options,
             const std::function<void(const std::filesystem::path&)>& claim_data);
  // The model, then its data file.
  std::vector<const OutputFile*> files() const;
  // Imports what was written.
  Module read() const;

  void sync();
  void commit();

 private:
  OutputFile model_;
  std::optional<OutputFile> data_;
  // Two files cannot be replaced at once. While the data file is, the model's place is taken by a
  // twin that knows the new data by another name.
  std::optional<OutputFile> twin_;
  std::filesystem::path twin_data_;
};

}  // namespace mxc
