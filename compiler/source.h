// Opens a model of any format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/census.h"
#include "compiler/observer.h"
#include "compiler/options.h"
#include "compiler/target.h"
#include "ir/module.h"
#include "runtime/file/model_file.h"

namespace mxc {

class PassSet;

enum class ModelFormat : std::uint8_t { kOnnx, kIrText, kCompiled, kTorch };

// The format's usual extension, without the dot.
std::string_view format_as(ModelFormat format);

// Why a source's module is only an outline; see compiler/specialization.h.
struct Outline {
  std::string inputs;  // The quoted names of those whose values the graph depends on.
  std::string reason;  // A message that says so.
  std::shared_ptr<const MappedFile> onnx;
};

struct Source {
  ModelFormat format = ModelFormat::kOnnx;
  Module module;                             // As the file has it, but for the options' dimensions.
  Manifest manifest;                         // Of an .mxc.
  Target target;                             // As the options ask, or else as the manifest says.
  std::vector<std::filesystem::path> files;  // The model's own, then its data files.
  Histogram source_ops;                      // Of a .pt2, by PyTorch's names.
  std::optional<Outline> outline;
  std::shared_ptr<const MappedFile> mapping;  // Of an .mxc.
  std::shared_ptr<const PassSet> passes;      // The built-in ones, and those that the options add.
};

// Raises an Error if the file is no model, or if the options ask for what cannot be done with it.
Source load_source(const std::filesystem::path& path, const CompileOptions& options,
                   const Observer& observer);
// The same, but an .mxc's weights are always compared with their checksums. It is for jobs that
// vouch for the weights or write them anew.
Source load_checked_source(const std::filesystem::path& path, CompileOptions options,
                           const Observer& observer);

// As --precision spells it: int8 if anything is quantised, or else the type of most weights.
std::string precision_of(const Module& module);

// Whether the options ask for another precision than the source's own.
bool lowers_precision(const Source& source, const CompileOptions& options);

struct FileInUse {
  std::filesystem::path path;
  std::string role;  // As in "the source model".
};

// What a job reads: the source's files, the calibration data and `inputs`.
std::vector<FileInUse> files_in_use(const Source& source, const CompileOptions& options,
                                    const std::filesystem::path& inputs);

// Raises an Error if `output` is one of `files`, by any path or link. Neither need exist yet.
// `option` is what sets the output.
void refuse_overwriting(const std::filesystem::path& output, const std::vector<FileInUse>& files,
                        std::string_view option = "-o");

}  // namespace mxc
