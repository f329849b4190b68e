// The function bodies by which the ONNX library defines some of its ops.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "frontends/onnx/source.h"

namespace mxc::from_onnx {

// What a body may depend on.
struct StandardCall {
  std::string op;
  std::string name;  // For the body's nodes.
  std::int64_t opset = 0;
  std::vector<std::optional<TensorType>> inputs;
  std::vector<bool> wanted_outputs;
  // The attribute of this name, of the same kind as `example`; the monostate if it is absent.
  std::function<SourceAttribute(const std::string& name, const SourceAttribute& example)> attribute;
};

// The body, with the call's attributes filled in, and an output for each of the call's.
SourceGraph read_standard_function(const StandardCall& call);

}  // namespace mxc::from_onnx
