#include "frontends/onnx/ops/table.h"

#include <vector>

#include "frontends/common/converter_table.h"

namespace mxc::from_onnx {

Converters all_converters() {
  static const std::vector<Converter> table =
      join_families<Converter>({activation_converters(),    assembly_converters(),
                                attention_converters(),     contrib_attention_converters(),
                                contrib_layer_converters(), contrib_quantization_converters(),
                                control_converters(),       elementwise_converters(),
                                function_converters(),      gather_converters(),
                                grid_sample_converters(),   layout_converters(),
                                loop_converters(),          matmul_converters(),
                                ngram_converters(),         normalization_converters(),
                                patch_converters(),         quantization_converters(),
                                random_converters(),        recurrent_converters(),
                                reduction_converters(),     region_converters(),
                                resize_converters(),        selection_converters(),
                                sequence_converters(),      slice_converters(),
                                source_converters(),        spectral_converters(),
                                window_converters()});
  return table;
}

const Converter* find_converter(std::string_view op) { return find_row(all_converters(), op); }

}  // namespace mxc::from_onnx
