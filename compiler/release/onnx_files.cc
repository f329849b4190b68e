#include "compiler/release/onnx_files.h"

#include <system_error>

#include "frontends/onnx/import.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;

constexpr OutputFile::Place kInFolder = OutputFile::Place::kInFolder;

ByteSink sink_for(OutputFile& out) {
  return [&out](std::span<const std::byte> bytes) { out.write(bytes); };
}

}  // namespace

OnnxFiles::OnnxFiles(const fs::path& path)
    : model_(path, kInFolder), twin_data_(TemporaryName::unique_in(path.parent_path())) {}

void OnnxFiles::write(const Module& module, const OnnxExportOptions& options,
                      const std::function<void(const fs::path&)>& claim_data) {
  const fs::path data_path = fs::path(model_.path()).concat(".data");
  const auto open_data = [&] {
    claim_data(data_path);
    return sink_for(data_.emplace(data_path, kInFolder));
  };
  const auto open_twin = [&] { return sink_for(twin_.emplace(model_.path(), kInFolder)); };
  export_onnx(module,
              {.model = sink_for(model_),
               .data_name = data_path.filename().string(),
               .open_data = open_data,
               .twin_data_name = twin_data_.filename().string(),
               .open_twin = open_twin},
              options);
}

std::vector<const OutputFile*> OnnxFiles::files() const {
  std::vector<const OutputFile*> all{&model_};
  if (data_) {
    all.push_back(&*data_);
  }
  return all;
}

Module OnnxFiles::read() const {
  OnnxImportOptions options;
  if (data_) {
    options.data_paths.emplace(data_->path().filename().string(), data_->temporary_path());
  }
  return import_onnx(model_.temporary_path(), options);
}

void OnnxFiles::sync() {
  model_.sync();
  if (data_ && twin_) {
    data_->sync();
    twin_->sync();
  }
}

void OnnxFiles::commit() {
  sync();
  if (!data_ || !twin_) {
    model_.commit();
    return;
  }
  std::error_code ignored;
  if (fs::exists(data_->path(), ignored)) {
    if (data_->link_as(twin_data_)) {
      try {
        twin_->commit();
      } catch (const Error&) {
        fs::remove(twin_data_, ignored);
        throw;
      }
    } else {
      // No model is better than the old one with the new data.
      fs::remove(model_.path());
    }
  }
  data_->commit();
  model_.commit();
  fs::remove(twin_data_, ignored);
}

}  // namespace mxc
