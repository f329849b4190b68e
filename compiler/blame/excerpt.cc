#include "compiler/blame/excerpt.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"
#include "ir/text/printer.h"

namespace mxc {
namespace {

constexpr std::int64_t kMaxWrittenBytes = 32 * limits::kMebibyte;

// Empty if the elements are not all finite.
std::string random_like(const Constant& constant, std::size_t seed) {
  const std::vector<double> values = constant.load().values<double>();
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    squares += value * value;
  }
  if (!std::isfinite(squares)) {
    return "";
  }
  const auto count = static_cast<double>(values.size());
  const double mean = sum / count;
  // A uniform distribution reaches √3 deviations to each side.
  const double reach = std::sqrt(3 * std::max((squares / count) - (mean * mean), 0.0));
  const auto [least, most] = std::ranges::minmax(values);
  return fmt::format("random({}, {:.3g}, {:.3g})", seed, std::max(mean - reach, least),
                     std::min(mean + reach, most));
}

Module with_pinned_inputs(const Module& module, std::span<const Tensor> pinned,
                          std::set<const void*>& identities) {
  Module copy{.input_names = {"either"}, .output_names = module.output_names};
  Builder builder(*copy.graph);
  Value* either = copy.graph->add_argument({.dtype = DType::kBool, .shape = {}});
  Values inputs;
  for (const Tensor& tensor : pinned) {
    const Constant constant(tensor);
    identities.insert(constant.identity());
    Value* value = ops::constant(builder, constant);
    inputs.push_back(builder.create(ops::kSelect, {either, value, value}));
  }
  ops::yield(builder, Cloner().inline_graph(builder, *module.graph, inputs));
  return copy;
}

}  // namespace

Excerpt write_excerpt(const Module& module, std::span<const Tensor> pinned, bool keeps_weights) {
  std::set<const void*> inputs;
  const Module whole = pinned.empty() ? clone(module) : with_pinned_inputs(module, pinned, inputs);
  Excerpt excerpt;
  walk(*whole.graph, [&](const Node& node) { excerpt.nodes += node.is(ops::kYield) ? 0 : 1; });

  std::map<const void*, std::size_t> seeds;
  std::int64_t bytes = 0;
  const auto abbreviate = [&](const Constant& constant) {
    const bool is_input = inputs.contains(constant.identity());
    std::string form;
    if (!keeps_weights && !is_input && is_float(constant.dtype())) {
      form = random_like(constant, seeds.emplace(constant.identity(), seeds.size()).first->second);
    }
    if (form.empty()) {
      excerpt.has_real_weights = excerpt.has_real_weights || !is_input;
      bytes += constant.byte_size();
      require(bytes <= kMaxWrittenBytes, "the constants are too large to write");
    }
    return form;
  };
  excerpt.ir = to_text(whole, {.abbreviate = abbreviate});
  return excerpt;
}

}  // namespace mxc
