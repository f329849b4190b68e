#include "frontends/torch/ops/table.h"

#include <algorithm>
#include <vector>

namespace mxc::from_torch {
namespace {

std::vector<Converter> make_table() {
  std::vector<Converter> table;
  for (const Converters family :
       {activation_converters(), arithmetic_converters(), assembly_converters(),
        attention_converters(), convolution_converters(), function_converters(),
        identity_converters(), indexing_converters(), matmul_converters(),
        normalization_converters(), pooling_converters(), recurrent_converters(),
        reduction_converters(), resize_converters(), scatter_converters(), slice_converters(),
        sort_converters(), source_converters(), view_converters()}) {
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

}  // namespace mxc::from_torch
