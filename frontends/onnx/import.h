// Reads ONNX models.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/module.h"

namespace mxc {

struct OnnxImportOptions {
  // Narrower ranges for named dimensions; a range of one value fixes the dimension. A name that
  // the model lacks is an error.
  SymbolRanges dims;
  // Initializers that are also inputs are compiled in as constants, except for these.
  std::vector<std::string> kept_inputs;
  // If set, it is called once with each external data file that is opened.
  std::function<void(const std::filesystem::path&)> on_data_file;
  // Data files that are not in the model's folder, by the locations that the model gives.
  std::map<std::string, std::filesystem::path> data_paths;
};

// Raised for a model whose graph depends on the values of small inputs: they give an axis, a rank,
// a step or a scale. The message says where.
class NeedsInputValues : public Error {
 public:
  NeedsInputValues(const Error& error, std::vector<std::string> inputs, Module outline)
      : Error(error),
        inputs_(std::move(inputs)),
        outline_(std::make_shared<const Module>(std::move(outline))) {}

  // The first that the graph needs. With their values, it may turn out to need more.
  const std::vector<std::string>& inputs() const { return inputs_; }
  // It has the model's inputs and the names of its outputs, and fails when it is run.
  const Module& outline() const { return *outline_; }

 private:
  std::vector<std::string> inputs_;
  std::shared_ptr<const Module> outline_;
};

// Returns a verified module. Its weights stay in the mapped model and data files.
Module import_onnx(const std::filesystem::path& path, const OnnxImportOptions& options = {});

// By the positions of the inputs.
using InputValues = std::map<std::size_t, Tensor>;

struct SpecializedModule {
  Module module;      // It keeps all the inputs, and is right only for these values.
  InputValues fixed;  // Those of the given inputs that its graph depends on.
};

// Imports a model that raised NeedsInputValues with this outline, for inputs that fit the outline.
SpecializedModule specialize_onnx(const std::shared_ptr<const MappedFile>& file,
                                  const Module& outline, std::span<const Tensor> inputs);

// Reads a file that holds one TensorProto, as those in ONNX test-data folders do.
struct OnnxTensor {
  std::string name;
  Tensor tensor;
};
OnnxTensor read_onnx_tensor(const std::filesystem::path& path);

}  // namespace mxc
