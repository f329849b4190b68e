#include "frontends/torch/ops/table.h"

#include <vector>

#include "frontends/common/converter_table.h"

namespace mxc::from_torch {

Converters all_converters() {
  static const std::vector<Converter> table = join_families<Converter>(
      {activation_converters(), arithmetic_converters(), assembly_converters(),
       attention_converters(), convolution_converters(), function_converters(),
       identity_converters(), indexing_converters(), matmul_converters(),
       normalization_converters(), pooling_converters(), recurrent_converters(),
       reduction_converters(), resize_converters(), scatter_converters(), slice_converters(),
       sort_converters(), source_converters(), view_converters()});
  return table;
}

const Converter* find_converter(std::string_view op) { return find_row(all_converters(), op); }

}  // namespace mxc::from_torch
