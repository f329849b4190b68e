// Turns TensorProtos into constants.
#pragma once

#include <onnx/onnx_pb.h>

#include <memory>
#include <utility>

#include "frontends/onnx/file/data_files.h"
#include "ir/constant.h"
#include "ir/support/mapped_file.h"

namespace mxc::from_onnx {

class TensorReader {
 public:
  // For tensors that hold their elements in typed fields.
  TensorReader() : data_files_(std::filesystem::path()) {}
  // For tensors that were parsed in place from `file`.
  explicit TensorReader(std::shared_ptr<const MappedFile> file, DataPaths data_paths = {})
      : file_(std::move(file)), data_files_(file_->path(), std::move(data_paths)) {}

  // Raw and external data stay where they are, and large ones are not even read.
  Constant read(const onnx::TensorProto& tensor);

  const DataFiles& data_files() const { return data_files_; }

 private:
  Constant read_external(const onnx::TensorProto& tensor, DType dtype, const Extents& shape);

  std::shared_ptr<const MappedFile> file_;
  DataFiles data_files_;
};

}  // namespace mxc::from_onnx
