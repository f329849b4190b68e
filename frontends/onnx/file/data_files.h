// The files that hold a model's external data.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ir/support/mapped_file.h"

namespace mxc::from_onnx {

// Where the caller says that data files are, by their locations.
using DataPaths = std::map<std::string, std::filesystem::path>;

// A model must not make us read, and so copy into our output, any file that it likes. A location
// has to stay in the model's folder. If it is a link, its target has to be in that folder or in the
// one that the model itself links into, which is how the Hugging Face cache stores both.
class DataFiles {
 public:
  explicit DataFiles(std::filesystem::path model, DataPaths given = {})
      : model_(std::move(model)), given_(std::move(given)) {}

  // Maps each file once.
  std::shared_ptr<const MappedFile> open(const std::string& location);
  const std::vector<std::filesystem::path>& opened() const { return opened_; }

 private:
  std::filesystem::path locate(const std::string& location) const;

  std::filesystem::path model_;
  DataPaths given_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
  std::vector<std::filesystem::path> opened_;
};

}  // namespace mxc::from_onnx
