// The table of supported ops. Each family's rows are in its own file, beside their converters.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "frontends/onnx/ops/call.h"

namespace mxc::from_onnx {

// What a converter's values are: the node's outputs, or the elements of its one output.
enum class Makes : std::uint8_t { kTensors, kSequence };

struct Converter {
  // It may leave out unwanted outputs at the end.
  using Function = Values (*)(Call&);
  // For an op whose outputs may be sequences or absent, depending on its inputs.
  using OperandFunction = Operands (*)(Call&);

  constexpr Converter(std::string_view name, Function function, Makes kind = Makes::kTensors)
      : op(name), convert(function), makes(kind) {}
  constexpr Converter(std::string_view name, OperandFunction function)
      : op(name), convert_operands(function) {}

  std::string_view op;
  Function convert = nullptr;  // One of these two is set.
  OperandFunction convert_operands = nullptr;
  Makes makes = Makes::kTensors;
};
using Converters = std::span<const Converter>;

// Sorted by name.
Converters all_converters();
// Null if the op is not supported.
const Converter* find_converter(std::string_view op);

Converters activation_converters();
Converters assembly_converters();
Converters attention_converters();
Converters contrib_attention_converters();
Converters contrib_layer_converters();
Converters contrib_quantization_converters();
Converters control_converters();
Converters elementwise_converters();
Converters function_converters();
Converters gather_converters();
Converters grid_sample_converters();
Converters layout_converters();
Converters loop_converters();
Converters matmul_converters();
Converters ngram_converters();
Converters normalization_converters();
Converters patch_converters();
Converters quantization_converters();
Converters random_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters region_converters();
Converters resize_converters();
Converters selection_converters();
Converters sequence_converters();
Converters slice_converters();
Converters source_converters();
Converters spectral_converters();
Converters window_converters();

}  // namespace mxc::from_onnx
