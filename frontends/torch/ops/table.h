// The table of supported ops. Each family's rows are in its own file, beside their converters.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "frontends/torch/ops/call.h"

namespace mxc::from_torch {

// Whether, in PyTorch, an op's results share memory with its first argument. That decides what a
// later write in place changes.
enum class Aliasing : std::uint8_t {
  kNone,
  // Always, as with `transpose` or `split`. The converter only moves elements, whatever their type:
  // it is also run on a tensor of positions, to see where a write lands.
  kView,
  // Where strides and types allow it, as with `reshape`, `contiguous` or `to`.
  kViewOrCopy,
};

struct Converter {
  // The results, with their lists flattened. One that is not wanted may be null, or left out at
  // the end.
  using Function = Values (*)(Call&);

  constexpr Converter(std::string_view name, Function function, Aliasing alias = Aliasing::kNone)
      : op(name), convert(function), aliasing(alias) {}

  // "max.dim" for one overload of an ATen op, or "max" for all that have no row of their own.
  // Other namespaces are spelt out: "prims.convert_element_type".
  std::string_view op;
  Function convert;
  Aliasing aliasing;
};
using Converters = std::span<const Converter>;

// Sorted by name.
Converters all_converters();
// The row with this name, or null. The translator also uses the row of `add` for `add_`, that of
// `__and__` for `__iand__`, and that of the view `slice` for `slice_copy`.
const Converter* find_converter(std::string_view op);

Converters activation_converters();
Converters arithmetic_converters();
Converters assembly_converters();
Converters attention_converters();
Converters convolution_converters();
Converters function_converters();
Converters identity_converters();
Converters indexing_converters();
Converters matmul_converters();
Converters normalization_converters();
Converters pooling_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters resize_converters();
Converters scatter_converters();
Converters slice_converters();
Converters sort_converters();
Converters source_converters();
Converters view_converters();

}  // namespace mxc::from_torch
