#include "compiler/release/release.h"

#include <algorithm>
#include <utility>

#include "compiler/version.h"
#include "ir/text/printer.h"

namespace mxc {

namespace fs = std::filesystem;

ModelFormat output_format(const fs::path& output) {
  const fs::path extension = output.extension();
  require(extension != ".pt2",
          "cannot write {}: mxc writes .mxc, .onnx and .mxir files, but no .pt2",
          quote(output.string()));
  if (extension == ".onnx") {
    return ModelFormat::kOnnx;
  }
  return extension == ".mxir" ? ModelFormat::kIrText : ModelFormat::kCompiled;
}

Release::Release(fs::path output, ReleaseOptions options, std::vector<FileInUse> in_use)
    : output_(std::move(output)), options_(std::move(options)), in_use_(std::move(in_use)) {
  if (output_format(output_) == ModelFormat::kOnnx) {
    require_writable_opset(options_.opset_or_default());
    claim(output_, "the written model");
    onnx_.emplace(output_);
  } else {
    require(!options_.opset, "--opset is for an output that ends in .onnx");
    claim(output_, "the written model");
    model_.emplace(output_);
  }
  if (!options_.report.empty()) {
    claim(options_.report, "the report");
    report_.emplace(options_.report);
  }
}

void Release::claim(const fs::path& path, const std::string& role) {
  refuse_overwriting(path, in_use_, "-o or --report");
  in_use_.push_back({.path = path, .role = role});
}

void Release::copy_assets(const std::vector<fs::path>& assets) {
  for (const fs::path& asset : assets) {
    const std::shared_ptr<const MappedFile> file = MappedFile::open(asset);
    assets_.push_back(describe_file(asset, asset.filename()));
    const fs::path copy = output_.parent_path() / asset.filename();
    std::error_code missing;
    if (!fs::equivalent(asset, copy, missing)) {
      claim(copy, "the copy of an asset");
      asset_copies_.emplace_back(copy, OutputFile::Place::kInFolder).write(file->bytes());
    }
  }
}

void Release::write_model(const Module& module, const Manifest& manifest) {
  if (model_) {
    write_own_format(*model_, module, manifest);
  } else {
    write_onnx(onnx_.value(), module);
  }
}

// The output may be a pipe, so it is hashed on its way out.
void Release::write_own_format(OutputFile& out, const Module& module, const Manifest& manifest) {
  FileDigest digest{.name = output_.filename().string()};
  std::optional<Sha256> hash = report_ ? std::optional(Sha256()) : std::nullopt;
  out.observe([&](std::span<const std::byte> bytes) {
    digest.bytes += std::ssize(bytes);
    if (hash) {
      hash->add(bytes);
    }
  });
  if (output_format(output_) == ModelFormat::kIrText) {
    out.write(to_text(module));
  } else {
    write_model_file(out, module, manifest);
  }
  out.observe({});
  digest.sha256 = hash ? hash->finish() : "";
  model_files_ = {digest};
}

void Release::write_onnx(OnnxFiles& out, const Module& module) {
  out.write(module,
            {.opset = options_.opset_or_default(), .producer_version = std::string(version())},
            [&](const fs::path& data) { claim(data, "the written model's data"); });
  for (const OutputFile* file : out.files()) {
    model_files_.push_back(describe_file(file->temporary_path(), file->path().filename()));
  }
}

FileDigest Release::describe_file(const fs::path& path, const fs::path& name) const {
  return {.name = name.string(),
          .bytes = static_cast<std::int64_t>(fs::file_size(path)),
          .sha256 = report_ ? digest_of(path).sha256 : ""};
}

// Every file is on the disk before the first appears, so that a full one changes nothing.
void Release::commit(std::string_view report) {
  if (report_) {
    report_->write(report);
  }
  const auto for_each_output = [&](const auto& action) {
    std::ranges::for_each(asset_copies_, action);
    if (onnx_) {
      action(*onnx_);
    }
    if (model_) {
      action(*model_);
    }
    if (report_) {
      action(*report_);
    }
  };
  for_each_output([](auto& output) { output.sync(); });
  for_each_output([](auto& output) { output.commit(); });
}

}  // namespace mxc
