#include "compiler/check/generated_inputs.h"

#include <algorithm>
#include <new>
#include <vector>

#include "compiler/check/input_role.h"
#include "ir/contract.h"
#include "ir/support/random.h"

namespace mxc {
namespace {

constexpr std::uint64_t kSeed = 1;
// An input of more elements is not made up.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 27U;
// Fits every integer type.
constexpr std::int64_t kMaxPlainInteger = 100;

// Ones, then zeros. The first of several rows is full, as the longest in a padded batch is.
Tensor make_mask(DType dtype, const Extents& shape, const InputRecipe& recipe, Random& random) {
  std::vector<std::int64_t> values(element_count(shape), 1);
  const std::int64_t length = shape.empty() ? 1 : shape.back();
  if (recipe.padded && recipe.spread != Spread::kPositive && length > 1) {
    const std::int64_t rows = std::ssize(values) / length;
    for (std::int64_t row = rows > 1 ? 1 : 0; row < rows; ++row) {
      const std::int64_t kept = random.integer(length / 2, length - 1);
      const std::span<std::int64_t> mask = std::span(values).subspan(row * length, length);
      std::ranges::fill(mask.subspan(recipe.irregular && row == 3 ? 0 : kept), 0);
      if (recipe.irregular && row == 2) {
        mask.front() = mask[kept / 2] = 0;
      }
    }
  }
  return Tensor::from(dtype, shape, values);
}

Tensor make_floats(DType dtype, const Extents& shape, Spread spread, Random& random) {
  std::vector<double> values(element_count(shape));
  std::ranges::generate(
      values, [&] { return spread == Spread::kWide ? random.real(-2, 2) : random.real(0.1, 0.9); });
  return Tensor::from(dtype, shape, values);
}

// In [0, limit).
Tensor make_integers(DType dtype, const Extents& shape, std::int64_t limit, Spread spread,
                     Random& random) {
  if (dtype == DType::kBool) {
    limit = std::min<std::int64_t>(limit, 2);
  } else if (byte_width(dtype) < byte_width(DType::kI32)) {
    limit = std::min(limit, std::int64_t{1} << ((8 * byte_width(dtype)) - 1));
  }
  const std::int64_t high = spread == Spread::kMinimal ? 0 : std::max<std::int64_t>(limit - 1, 0);
  const std::int64_t low = spread == Spread::kPositive ? std::min<std::int64_t>(high, 1) : 0;
  std::vector<std::int64_t> values(element_count(shape));
  std::ranges::generate(values, [&] { return random.integer(low, high); });
  return Tensor::from(dtype, shape, values);
}

Tensor make_input(const Value& input, const Bindings& bindings, const InputRecipe& recipe,
                  Random& random) {
  const Extents shape = evaluate(input.shape(), bindings);
  require(element_count(shape) <= kMaxElements, "an input would have {} elements",
          element_count(shape));
  const InputRole role = role_of(input);
  if (role.index_limit) {
    const std::int64_t limit = role.index_limit->evaluate(bindings);
    return make_integers(input.dtype(), shape, limit, recipe.spread, random);
  }
  if (role.is_mask) {
    return make_mask(input.dtype(), shape, recipe, random);
  }
  return is_float(input.dtype())
             ? make_floats(input.dtype(), shape, recipe.spread, random)
             : make_integers(input.dtype(), shape, kMaxPlainInteger, recipe.spread, random);
}

Tensors make_inputs(const Module& module, const InputRecipe& recipe) {
  const std::optional<Bindings> bindings = choose_sizes(module, recipe.sizes);
  if (!bindings) {
    fail("no small sizes satisfy the model's guards");
  }
  Random random(kSeed);
  Tensors inputs;
  for (const Value* input : module.graph->arguments()) {
    inputs.push_back(make_input(*input, *bindings, recipe, random));
  }
  bind_inputs(module, inputs);
  return inputs;
}

}  // namespace

std::string search_inputs(const Module& module, std::span<const InputRecipe> recipes,
                          const std::function<bool(const Tensors&)>& accept) {
  std::vector<std::string> obstacles;
  for (const InputRecipe& recipe : recipes) {
    try {
      if (accept(make_inputs(module, recipe))) {
        break;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInput && error.kind() != ErrorKind::kResource) {
        throw;
      }
      obstacles.emplace_back(error.what());
    } catch (const std::bad_alloc&) {
      obstacles.emplace_back("out of memory");
    }
  }
  return obstacles.empty() ? "" : obstacles.front();
}

}  // namespace mxc
