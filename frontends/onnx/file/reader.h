// Reads ONNX files into plain data.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "frontends/onnx/file/data_files.h"
#include "frontends/onnx/import.h"
#include "frontends/onnx/source.h"
#include "ir/support/mapped_file.h"

namespace onnx {
class FunctionProto;
}

namespace mxc::from_onnx {

using OpFilter = std::function<bool(std::string_view op)>;

// Ops that are neither supported nor defined by the model are reported all at once, and ahead of
// any fault in the graph or its tensors.
SourceModel read_model(const std::shared_ptr<const MappedFile>& file, const OpFilter& is_supported,
                       const DataPaths& data_paths = {});

// For a function that is in no file.
SourceGraph read_function_body(const onnx::FunctionProto& function);

OnnxTensor read_tensor(const std::shared_ptr<const MappedFile>& file);

}  // namespace mxc::from_onnx
