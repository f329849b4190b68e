#include "compiler/rule_check/values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/check/input_role.h"

namespace mxc::rule_check {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <typename Items>
auto pick(const Items& items, Random& random) {
  return items[random.integer(0, std::ssize(items) - 1)];
}

double sign(Random& random) { return random.integer(0, 1) == 0 ? 1 : -1; }

double ordinary(Random& random) {
  const std::int64_t hundredths = random.integer(5, random.integer(0, 3) == 0 ? 900 : 250);
  return sign(random) * static_cast<double>(hundredths) / 100;
}

double notable_number(std::span<const double> notable, Random& random) {
  const double number = notable.empty() ? 0 : pick(notable, random);
  const double nudge = sign(random) * std::pow(10.0, -static_cast<double>(random.integer(0, 4)));
  return pick(std::array{number, number, -number, number + nudge, number * (1 + nudge)}, random);
}

// `scale` is the same for all the elements of a tensor.
double make_float(DType dtype, Filling filling, double scale, Random& random) {
  const FloatRange range = float_range(dtype);
  switch (filling) {
    case Filling::kSimple:
      return static_cast<double>(random.integer(-6, 6)) / 2;
    case Filling::kPositive:
      return std::abs(ordinary(random));
    case Filling::kEqual:
    case Filling::kScaled:
      return ordinary(random) * std::pow(10.0, std::round((scale * 12) - 6));
    case Filling::kTiny:
      return ordinary(random) * std::pow(range.least_normal, 0.55 + (scale / 2));
    case Filling::kHuge:
      return ordinary(random) * std::pow(range.greatest / 10, 0.55 + (scale * 0.45));
    case Filling::kSpecial: {
      const std::array magnitudes{0.0,
                                  1.0,
                                  range.least_normal * machine_epsilon(dtype),
                                  range.least_normal,
                                  range.greatest,
                                  kInfinity,
                                  kInfinity,
                                  std::numeric_limits<double>::quiet_NaN(),
                                  std::numeric_limits<double>::quiet_NaN()};
      const double special = pick(magnitudes, random);
      return random.real(0, 1) < scale * 0.9 ? ordinary(random)
                                             : (std::isnan(special) ? 1 : sign(random)) * special;
    }
    default:
      return ordinary(random);
  }
}

// The result is to wrap into the type.
std::int64_t make_integer(DType dtype, Filling filling, Random& random) {
  if (dtype == DType::kBool) {
    return random.integer(0, 1);
  }
  const std::int64_t width = 8 * byte_width(dtype);
  const std::int64_t lowest = dtype >= DType::kU8 ? 0 : -1;
  switch (filling) {
    case Filling::kSimple:
      return random.integer(2 * lowest, 2);
    case Filling::kPositive:
      return random.integer(1, 9);
    case Filling::kScaled:
    case Filling::kTiny: {
      const auto bits = static_cast<std::int64_t>(random.bits());
      return bits /
             (std::int64_t{1} << (63U - static_cast<unsigned>(random.integer(1, width - 1))));
    }
    case Filling::kHuge:
      return static_cast<std::int64_t>(random.bits());
    case Filling::kSpecial: {
      // Beside 0 and beside half of the range, which is where unsigned and signed types wrap.
      const std::uint64_t half = std::uint64_t{1} << static_cast<unsigned>(width - 1);
      const std::uint64_t middle = random.integer(0, 1) * half;
      return static_cast<std::int64_t>(middle + static_cast<std::uint64_t>(random.integer(-2, 1)));
    }
    default:
      return random.integer(9 * lowest, 9);
  }
}

template <Wide T, typename Make>
Tensor filled(DType dtype, const Extents& shape, Filling filling, const Make& make) {
  std::vector<T> values(element_count(shape));
  if (filling == Filling::kEqual) {
    std::ranges::fill(values, make());
  } else {
    std::ranges::generate(values, make);
  }
  return Tensor::from(dtype, shape, values);
}

std::optional<Bindings> choose_bindings(const Module& module, Random& random) {
  constexpr int kTries = 16;
  const SymbolRanges symbols = module.symbols();
  for (int i = 0; i < kTries; ++i) {
    Bindings bindings;
    const bool are_equal = random.integer(0, 3) == 0;
    std::int64_t size = random.integer(2, 3);
    for (const auto& [name, range] : symbols) {
      size = are_equal ? size : pick(Extents{0, 1, 2, 2, 3, 3, 4, kLargestSymbol}, random);
      bindings[name] = std::clamp(size, range.low, range.high);
    }
    const auto holds = [&](const Guard& guard) { return guard.condition.holds(bindings); };
    if (std::ranges::all_of(module.graph->guards(), holds)) {
      return bindings;
    }
  }
  return std::nullopt;
}

}  // namespace

FloatRange float_range(DType dtype) {
  int exponent = std::numeric_limits<float>::max_exponent;
  if (dtype == DType::kF16 || dtype == DType::kF64) {
    exponent = dtype == DType::kF16 ? 16 : std::numeric_limits<double>::max_exponent;
  }
  return {.least_normal = std::ldexp(1.0, 2 - exponent),
          .greatest = std::ldexp(2 - machine_epsilon(dtype), exponent - 1)};
}

Tensor make_tensor(DType dtype, const Extents& shape, Filling filling,
                   std::span<const double> notable, Random& random) {
  if (filling == Filling::kBits || filling == Filling::kRamp) {
    std::int64_t next = 0;
    return filled<std::int64_t>(dtype, shape, filling, [&] {
      return filling == Filling::kRamp ? next++ : random.integer(0, 1);
    });
  }
  if (filling == Filling::kNotable) {
    return filled<double>(dtype, shape, filling, [&] { return notable_number(notable, random); });
  }
  const double scale = random.real(0, 1);
  return is_float(dtype) ? filled<double>(dtype, shape, filling,
                                          [&] { return make_float(dtype, filling, scale, random); })
                         : filled<std::int64_t>(dtype, shape, filling, [&] {
                             return make_integer(dtype, filling, random);
                           });
}

std::optional<Tensors> make_inputs(const Module& module, Plan plan, std::span<const double> notable,
                                   Random& random) {
  const std::optional<Bindings> bindings = choose_bindings(module, random);
  if (!bindings) {
    return std::nullopt;
  }
  const Values& arguments = module.graph->arguments();
  const auto any_filling = [&] { return static_cast<Filling>(random.integer(2, kFillings - 1)); };
  const Filling unusual = plan == Plan::kOneSpecial ? Filling::kSpecial : any_filling();
  const Value* chosen = arguments.empty() ? nullptr : pick(arguments, random);
  Tensors inputs;
  for (const Value* input : arguments) {
    Filling filling = plan == Plan::kSimple ? Filling::kSimple : Filling::kOrdinary;
    if (plan == Plan::kEachItsOwn) {
      filling = any_filling();
    } else if (plan == Plan::kAllAlike || (plan > Plan::kSimple && input == chosen)) {
      filling = unusual;
    }
    const Extents shape = evaluate(input->shape(), *bindings);
    const std::optional<Dim> table =
        is_integer(input->dtype()) ? role_of(*input).index_limit : std::nullopt;
    if (const std::int64_t rows = table ? table->evaluate(*bindings) : 0; rows > 0) {
      const std::int64_t first = plan == Plan::kOrdinary ? 0 : -rows;
      inputs.push_back(filled<std::int64_t>(input->dtype(), shape, filling,
                                            [&] { return random.integer(first, rows - 1); }));
    } else {
      inputs.push_back(make_tensor(input->dtype(), shape, filling, notable, random));
    }
  }
  return inputs;
}

}  // namespace mxc::rule_check
