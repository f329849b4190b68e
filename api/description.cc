#include "api/description.h"

#include <algorithm>

#include "api/dtypes.h"

namespace mxc::capi {

Description::Description(const Module& module, mxc_target target) {
  for (std::size_t i = 0; i < module.input_names.size(); ++i) {
    inputs_.push_back(add_port(module.input_names[i], module.graph->arguments()[i]->type()));
  }
  for (std::size_t i = 0; i < module.output_names.size(); ++i) {
    outputs_.push_back(add_port(module.output_names[i], module.graph->results()[i]->type()));
  }
  for (const auto& [key, value] : module.metadata) {
    metadata_.push_back({.key = key.c_str(), .value = value.c_str(), .value_size = value.size()});
  }
  info_ = {.target = target,
           .input_count = inputs_.size(),
           .inputs = inputs_.data(),
           .output_count = outputs_.size(),
           .outputs = outputs_.data(),
           .metadata_count = metadata_.size(),
           .metadata = metadata_.data()};
}

const mxc_port* Description::add_port(const std::string& name, const TensorType& type) {
  std::vector<mxc_dim>& dims = dims_.emplace_back();
  for (const Dim& dim : type.shape) {
    const Interval bounds = dim.bounds();
    dims.push_back({.text = texts_.emplace_back(format_as(dim)).c_str(),
                    .min = std::max<std::int64_t>(bounds.low, 0),
                    .max = bounds.high});
  }
  ports_.push_back({.name = name.c_str(),
                    .dtype = spellings_of(type.dtype).api,
                    .rank = static_cast<int32_t>(dims.size()),
                    .dims = dims.data()});
  return &ports_.back();
}

}  // namespace mxc::capi
