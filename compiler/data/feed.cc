#include "compiler/data/feed.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/data/names.h"
#include "ir/contract.h"

namespace mxc {
namespace {

// Rounding is no loss worth refusing; overflow is.
void require_no_overflow(const Tensor& original, const Tensor& converted) {
  const std::vector<double> before = original.values<double>();
  const std::vector<double> after = converted.values<double>();
  for (std::size_t i = 0; i < before.size(); ++i) {
    require(std::isfinite(after[i]) || !std::isfinite(before[i]),
            "its {} value {} does not fit the model's {}", original.dtype(), before[i],
            converted.dtype());
  }
}

// Casts between integers wrap, which changes a value by far more than a double rounds it.
void require_same_values(const Tensor& original, const Tensor& converted) {
  const std::vector<double> before = original.values<double>();
  const std::vector<double> after = converted.values<double>();
  const auto changed = std::ranges::mismatch(before, after).in1;
  if (changed != before.end()) {
    fail("its {} value {:.0f} does not fit the model's {}", original.dtype(), *changed,
         converted.dtype());
  }
}

Tensor cast_without_loss(const Tensor& array, DType dtype) {
  require(is_float(array.dtype()) == is_float(dtype), "it has type {}, but the model takes {}",
          array.dtype(), dtype);
  Tensor converted = array.cast(dtype);
  if (is_float(dtype)) {
    require_no_overflow(array, converted);
  } else {
    require_same_values(array, converted);
  }
  return converted;
}

}  // namespace

void refuse_frozen_input(const Module& module, const std::string& name) {
  require(!contains(module.frozen_inputs, name),
          "input {0} has a default value in the source model, which was compiled in as a constant; "
          "to feed it, compile with --keep-input {0}",
          quote(name));
}

Tensor convert_input(const Module& module, std::size_t index, const Tensor& array,
                     const Observer& observer) {
  const DType dtype = module.graph->arguments()[index]->dtype();
  if (array.dtype() == dtype) {
    return array;
  }
  const std::string input = "input " + quote(module.input_names[index]);
  Tensor converted = with_context([&]() -> const std::string& { return input; },
                                  [&] { return cast_without_loss(array, dtype); });
  observer.warn(fmt::format("{} was converted from {} to {}", input, array.dtype(), dtype));
  return converted;
}

Tensors arrange_inputs(const Module& module, const NamedTensors& arrays, const Observer& observer) {
  for (const auto& [name, array] : arrays) {
    refuse_frozen_input(module, name);
    require(contains(module.input_names, name) || contains(module.output_names, name),
            "the model has no input {}; its inputs are: {}", quote(name),
            quote_all(module.input_names));
  }
  Tensors inputs;
  for (const Value* argument : module.graph->arguments()) {
    const std::string& name = module.input_names[argument->index()];
    require(arrays.contains(name), "input {} ({}) is missing", quote(name), argument->type());
    inputs.push_back(convert_input(module, argument->index(), arrays.at(name), observer));
  }
  bind_inputs(module, inputs);
  return inputs;
}

Tensors read_inputs(const Module& module, const std::filesystem::path& path,
                    const Observer& observer) {
  const NamedTensors arrays = read_npz(path);
  return with_context([&] { return quote(path.string()); },
                      [&] { return arrange_inputs(module, arrays, observer); });
}

std::string describe_inputs(const Module& module, std::span<const Tensor> inputs) {
  std::string text;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    text +=
        fmt::format("{}{} {}", i == 0 ? "" : ", ", quote(module.input_names[i]), inputs[i].type());
  }
  return text.empty() ? "none" : text;
}

}  // namespace mxc
