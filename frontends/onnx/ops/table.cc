#include "frontends/onnx/ops/table.h"

#include <algorithm>
#include <vector>

namespace mxc::from_onnx {
namespace {

std::vector<Converter> make_table() {
  std::vector<Converter> table;
  for (const Converters family : {activation_converters(),    assembly_converters(),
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
                                  window_converters()}) {
    table.insert(table.end(), family.begin(), family.end());
  }
  std::ranges::sort(table, {}, &Converter::op);
  invariant(std::ranges::adjacent_find(table, {}, &Converter::op) == table.end(),
            "an op has two converters");
  return table;
}

}  // namespace

Converters all_converters() {
  static const std::vector<Converter> table = make_table();
  return table;
}

const Converter* find_converter(std::string_view op) {
  const auto found = std::ranges::equal_range(all_converters(), op, {}, &Converter::op);
  return found.empty() ? nullptr : &found.front();
}

}  // namespace mxc::from_onnx
