#include "compiler/check/check_batch.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/check/generated_inputs.h"
#include "compiler/data/feed.h"

namespace mxc {
namespace {

// 19 is more than a vector of 16 floats, with a tail, and quick on the interpreter.
constexpr SizePreference kUsualSizes{.leading = 2, .other = 19, .distinct = true};
// For short position tables, and inputs with many axes.
constexpr SizePreference kSmallSizes{.leading = 2, .other = 3, .distinct = true};
// For guards inside branches, and windows that leave nothing of a small input.
constexpr SizePreference kLargeSizes{.leading = 1, .other = 64};
// For a decoder, whose mask covers its past and its new tokens.
constexpr SizePreference kLongMasks{.leading = 2, .other = 3, .distinct = true, .mask_only = 19};
constexpr auto kRecipes = std::to_array<InputRecipe>({
    {.sizes = kUsualSizes},
    {.sizes = kUsualSizes, .spread = Spread::kPositive},
    {.sizes = kSmallSizes},
    {.sizes = kLongMasks},
    {.sizes = kSmallSizes, .spread = Spread::kMinimal},
    {.sizes = kLargeSizes},
    {.sizes = {}, .spread = Spread::kPositive},
});
// A row with no token may give NaNs, and then says nothing of the others.
constexpr auto kIrregularRecipes = std::to_array<InputRecipe>({
    {.sizes = {.leading = 4, .other = 19, .distinct = true}, .irregular = true},
    {.sizes = {.leading = 3, .other = 19, .distinct = true}, .irregular = true},
});

// How much a comparison with a set of outputs can show.
enum class Evidence : std::uint8_t {
  kNone,     // All outputs are empty, or one has elements but no finite one.
  kPartial,  // There are NaNs.
  kFull,
};

Evidence evidence_in(const Tensors& outputs) {
  bool any_element = false;
  bool any_nan = false;
  for (const Tensor& output : outputs) {
    const std::vector<double> values = output.values<double>();
    if (!values.empty() &&
        std::ranges::none_of(values, [](double x) { return std::isfinite(x); })) {
      return Evidence::kNone;
    }
    any_element = any_element || !values.empty();
    any_nan = any_nan || std::ranges::any_of(values, [](double x) { return std::isnan(x); });
  }
  if (!any_element) {
    return Evidence::kNone;
  }
  return any_nan ? Evidence::kPartial : Evidence::kFull;
}

}  // namespace

CheckBatch make_check_batch(const Module& module, const std::filesystem::path& inputs,
                            const Engine& reference, const Observer& observer, Padding padding) {
  Batch best;
  Evidence most = Evidence::kNone;
  const auto offer = [&](const Tensors& tensors) {
    Tensors outputs = reference(tensors);
    if (const Evidence evidence = evidence_in(outputs); evidence > most) {
      best = {.inputs = tensors, .expected = std::move(outputs)};
      most = evidence;
    }
    return most == Evidence::kFull;
  };
  const bool generated = inputs.empty();
  std::string obstacle;
  if (generated) {
    std::vector recipes(kRecipes.begin(), kRecipes.end());
    if (padding == Padding::kIrregular) {
      recipes.insert(recipes.begin(), kIrregularRecipes.begin(), kIrregularRecipes.end());
    }
    obstacle = search_inputs(module, recipes, offer);
  } else {
    const Tensors given = read_inputs(module, inputs, observer);
    with_context([&] { return quote(inputs.string()); }, [&] { offer(given); });
  }
  if (most == Evidence::kNone) {
    return {.obstacle = fmt::format(
                "{} ({}); give inputs that suit the model with --inputs",
                generated ? "no valid inputs could be generated" : "the inputs show nothing",
                obstacle.empty() ? "an output has no finite value" : obstacle)};
  }
  return {.batch = best,
          .description = fmt::format("{} inputs: {}", generated ? "generated" : "the given",
                                     describe_inputs(module, best.inputs))};
}

}  // namespace mxc
