#include "frontends/onnx/file/data_files.h"

#include <algorithm>
#include <system_error>

#include "ir/support/error.h"

namespace mxc::from_onnx {
namespace {

namespace fs = std::filesystem;

fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  require(!error, "cannot resolve {}: {}", quote(path.string()), error.message());
  return resolved;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

std::shared_ptr<const MappedFile> DataFiles::open(const std::string& location) {
  std::shared_ptr<const MappedFile>& file = files_[location];
  if (file == nullptr) {
    file = MappedFile::open(locate(location));
    opened_.push_back(file->path());
  }
  return file;
}

fs::path DataFiles::locate(const std::string& location) const {
  if (const auto given = given_.find(location); given != given_.end()) {
    return given->second;
  }
  const fs::path relative(location);
  require(!location.empty() && location.find('\0') == std::string::npos,
          "the data location {} is no file name", quote(location));
  require(relative.is_relative() && std::ranges::find(relative, "..") == relative.end(),
          "the data location {} is refused: it must be a relative path inside the model's folder",
          quote(location));

  const fs::path folder = model_.has_parent_path() ? model_.parent_path() : ".";
  fs::path path = folder / relative;
  std::error_code error;
  require(fs::status(path, error).type() != fs::file_type::not_found,
          "the data file {} is missing; it must be copied along with the model",
          quote(path.string()));
  const fs::path target = resolve(path);
  require(
      is_inside(target, resolve(folder)) || is_inside(target, resolve(model_).parent_path()),
      "the data file {} is refused: it links to {}, outside the model's folder; put a copy there",
      quote(path.string()), quote(target.string()));
  return path;
}

}  // namespace mxc::from_onnx
