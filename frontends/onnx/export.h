// Writes ONNX models, in standard ops only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "ir/module.h"

namespace mxc {

// Takes the next bytes of a file.
using ByteSink = std::function<void(std::span<const std::byte>)>;

struct OnnxExportOptions {
  static constexpr std::int64_t kDefaultOpset = 17;
  static constexpr std::uint64_t kLargestProtobuf = (std::uint64_t{1} << 31) - 1;

  std::int64_t opset = kDefaultOpset;
  // A model that would take more bytes than this keeps its weights in a data file.
  std::uint64_t largest_model = kLargestProtobuf;
  std::string producer_version;
};

struct OnnxDestination {
  ByteSink model;
  // The data file's name in the model's folder, such as "model.onnx.data".
  std::string data_name;
  // Creates that file. It is called at most once, and only if the model needs it.
  std::function<ByteSink()> open_data;
  // If set, a model with a data file is written a second time, with this name for that file.
  std::string twin_data_name;
  std::function<ByteSink()> open_twin;
};

// Raises an Error that gives the range, as `export_onnx` would, for an opset outside it.
void require_writable_opset(std::int64_t opset);

// Writes nothing before it knows that every node can be written. The weights pass through memory
// one at a time. The same module and options give the same bytes.
void export_onnx(const Module& module, const OnnxDestination& destination,
                 const OnnxExportOptions& options = {});

}  // namespace mxc
