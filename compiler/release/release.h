// The files that one compilation writes: the model, its data, its assets and its report.
#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/release/digest.h"
#include "compiler/release/onnx_files.h"
#include "compiler/source.h"
#include "frontends/onnx/export.h"
#include "runtime/file/output_file.h"

namespace mxc {

struct ReleaseOptions {
  std::int64_t opset_or_default() const { return opset.value_or(OnnxExportOptions::kDefaultOpset); }

  std::optional<int> opset;  // Of an .onnx.
  std::filesystem::path report;
  bool copy_assets = false;
};

// By the extension: .onnx, .mxir, or else an .mxc.
ModelFormat output_format(const std::filesystem::path& output);

// None of the files appears before `commit`, and none may replace a file that is read.
class Release {
 public:
  // Opens the outputs, so that a bad path need not wait for the long work.
  Release(std::filesystem::path output, ReleaseOptions options, std::vector<FileInUse> in_use);

  // Those in the output's own folder stay as they are.
  void copy_assets(const std::vector<std::filesystem::path>& assets);
  void write_model(const Module& module, const Manifest& manifest);
  // Of an output that is an .onnx.
  const OnnxFiles& onnx_files() const { return onnx_.value(); }

  // The model, then its data file. The SHA-256 are there only if there is to be a report.
  const std::vector<FileDigest>& model_files() const { return model_files_; }
  const std::vector<FileDigest>& assets() const { return assets_; }

  // `report` is written if the options name a file for it.
  void commit(std::string_view report);

 private:
  void claim(const std::filesystem::path& path, const std::string& role);
  void write_onnx(OnnxFiles& out, const Module& module);
  void write_own_format(OutputFile& out, const Module& module, const Manifest& manifest);
  FileDigest describe_file(const std::filesystem::path& path,
                           const std::filesystem::path& name) const;

  std::filesystem::path output_;
  ReleaseOptions options_;
  std::vector<FileInUse> in_use_;
  std::optional<OnnxFiles> onnx_;
  std::optional<OutputFile> model_;  // Unless it is an .onnx.
  std::list<OutputFile> asset_copies_;
  std::optional<OutputFile> report_;
  std::vector<FileDigest> model_files_;
  std::vector<FileDigest> assets_;
};

}  // namespace mxc
