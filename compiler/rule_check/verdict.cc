#include "compiler/rule_check/verdict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "compiler/rule_check/rounding_probe.h"
#include "compiler/rule_check/values.h"
#include "ir/folding.h"
#include "ir/interpreter.h"
#include "ir/ops/control.h"
#include "ir/ops/dynamic.h"
#include "ir/ops/elementwise.h"

namespace mxc::rule_check {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Only a difference that is real needs them all.
constexpr int kMostProbes = 64;
// A sample of roundings seldom holds the worst, so its spread counts this many times.
constexpr double kSpreads = 4;
// What two right results may differ by without any probe, in units of the type's epsilon.
constexpr double kLastRoundings = 2;
// What the replacement's own rounding may add, in the same units, to a result of 1 or less. More
// would excuse a replacement for being unstable.
constexpr double kOwnRoundings = 32;
// Binary digits of room for sums, when a product of the operands is compared with a type's range.
constexpr double kRoomForSums = 8;

double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) {
    return 0;
  }
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

// The binary digits between 1 and the element that is farthest from it.
double digits_spanned(std::span<const double> values) {
  double digits = 0;
  for (const double x : values) {
    digits =
        x != 0 && std::isfinite(x) ? std::max(digits, std::abs(std::log2(std::abs(x)))) : digits;
  }
  return digits;
}

// Whether some product or quotient of the graph's operands leaves the range of a type that it
// computes in. No rule that brackets them differently can be expected to hold then.
bool is_extreme(const Module& source, std::span<const Tensor> operands, double greatest_computed) {
  std::vector<double> spans{0};
  double greatest = kInfinity;
  for (const Tensor& operand : operands) {
    spans.push_back(digits_spanned(operand.values<double>()));
  }
  walk(*source.graph, [&](const Node& node) {
    const bool computes = !node.op().traits.moves_data && !node.is_any({&ops::kCast, &ops::kYield});
    for (const Value* operand : node.operands()) {
      if (computes && operand != nullptr && is_float(operand->dtype())) {
        greatest = std::min(greatest, float_range(operand->dtype()).greatest);
      }
    }
  });
  double& widest = *std::ranges::max_element(spans);
  widest = std::max(widest, std::log2(greatest_computed));
  return std::accumulate(spans.begin(), spans.end(), kRoomForSums) > std::log2(greatest);
}

// An element at which the two results differ.
struct Suspect {
  std::int64_t offset = 0;
  double before = 0;
  double after = 0;
  double gap = 0;
  // How far the probes have moved each.
  double spread_before = 0;
  double spread_after = 0;
};

std::vector<Suspect> find_suspects(const Tensor& before, const Tensor& after) {
  const std::vector<double> expected = before.values<double>();
  const std::vector<double> actual = after.values<double>();
  const std::int64_t width = byte_width(before.dtype());
  std::vector<Suspect> suspects;
  for (std::int64_t i = 0; i < before.size(); ++i) {
    double gap = distance(expected[i], actual[i]);
    // Above 2^53, different integers can round to one double.
    if (!is_float(before.dtype()) && !std::ranges::equal(before.bytes().subspan(i * width, width),
                                                         after.bytes().subspan(i * width, width))) {
      gap = std::max(gap, 1.0);
    }
    if (gap > 0) {
      suspects.push_back({.offset = i, .before = expected[i], .after = actual[i], .gap = gap});
    }
  }
  return suspects;
}

bool is_rounding(const Suspect& suspect, DType dtype) {
  double own = kSpreads * suspect.spread_after;
  if (is_float(dtype)) {
    const double epsilon = machine_epsilon(dtype);
    const double size = std::isfinite(suspect.before) ? std::abs(suspect.before) : 0;
    own = std::min(own, kOwnRoundings * epsilon * std::max(size, 1.0)) +
          (kLastRoundings * epsilon * std::max(size, float_range(dtype).least_normal));
  }
  return suspect.gap <= (kSpreads * suspect.spread_before) + own;
}

bool is_nan_and_infinity(const Suspect& suspect) {
  return (std::isnan(suspect.before) && std::isinf(suspect.after)) ||
         (std::isinf(suspect.before) && std::isnan(suspect.after));
}

bool has_nan(const Tensor& tensor) {
  return std::ranges::any_of(tensor.values<double>(), [](double x) { return std::isnan(x); });
}

bool has_infinity(const Tensor& tensor) {
  return std::ranges::any_of(tensor.values<double>(), [](double x) { return std::isinf(x); });
}

// Whether the only infinity among the operands is one that a `select` puts in, as a mask does.
bool only_selects_infinity(const Module& source, std::span<const Tensor> operands) {
  const auto is_infinite = [](const Value* value) {
    return std::isinf(splat_of(value).value_or(0));
  };
  const auto selects = [&](const Node& node) {
    return node.is(ops::kSelect) && std::ranges::any_of(node.operands(), is_infinite);
  };
  return std::ranges::any_of(*source.graph, selects) &&
         std::ranges::count_if(operands, has_infinity) == 1;
}

// The inputs, the constants, and the attributes that are real numbers.
Tensors operands_of(const Module& source, std::span<const Tensor> inputs) {
  Tensors operands(inputs.begin(), inputs.end());
  walk(*source.graph, [&](const Node& node) {
    for (const NamedAttribute& attribute : node.attributes()) {
      if (const auto* constant = std::get_if<Constant>(&attribute.value)) {
        operands.push_back(constant->load());
      } else if (const auto* number = std::get_if<double>(&attribute.value)) {
        operands.push_back(Tensor::from(DType::kF64, {}, std::vector{*number}));
      }
    }
  });
  return operands;
}

// Returns nothing if the graph refuses the inputs, and then says why.
template <typename Run>
std::optional<Tensors> attempt(const Run& run, std::string* refusal = nullptr) {
  try {
    return run();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput) {
      throw;
    }
    if (refusal != nullptr) {
      *refusal = error.what();
    }
    return std::nullopt;
  }
}

void probe(RoundingProbe& graph, std::size_t output, std::span<Suspect> suspects,
           double Suspect::* result, double Suspect::* spread) {
  if (const std::optional<Tensors> results = attempt([&] { return graph.run(); })) {
    const std::vector<double> moved = results->at(output).values<double>();
    for (Suspect& suspect : suspects) {
      suspect.*spread = std::max(suspect.*spread, distance(moved[suspect.offset], suspect.*result));
    }
  }
}

// A rule may state what it assumes with an `assert`. Breaking that is an error that says so.
bool breaks_an_assertion(const Module& rewritten, std::span<const Tensor> inputs) {
  const Module bare = clone(rewritten);
  for (Node* next = bare.graph->first(); next != nullptr;) {
    if (Node* node = std::exchange(next, next->next()); node->is(ops::kAssert)) {
      bare.graph->erase(*node);
    }
  }
  return attempt([&] { return interpret(bare, inputs); }).has_value();
}

std::string describe(const Suspect& suspect, const Tensor& before, const Tensor& after) {
  Extents index(before.rank());
  for (std::int64_t i = 0; i < suspect.offset; ++i) {
    next_index(index, before.shape());
  }
  return fmt::format("{} becomes {}{}", element_text(before, suspect.offset),
                     element_text(after, suspect.offset),
                     before.size() > 1 ? fmt::format(" at {}", index) : "");
}

void judge_output(const Module& source, const Module& rewritten, std::span<const Tensor> inputs,
                  std::size_t output, Verdict& verdict) {
  const Tensor& before = verdict.before[output];
  const Tensor& after = verdict.after.at(output);
  invariant(before.type() == after.type(), "a rewrite turns {} into {}", before.type(),
            after.type());
  const auto is_excused = [&](const Suspect& one) { return is_rounding(one, before.dtype()); };
  std::vector<Suspect> suspects = find_suspects(before, after);
  std::erase_if(suspects, is_excused);
  if (suspects.empty()) {
    return;
  }
  RoundingProbe source_probe(source, inputs);
  RoundingProbe rewritten_probe(rewritten, inputs);
  for (int i = 0; i < kMostProbes && !suspects.empty(); ++i) {
    probe(source_probe, output, suspects, &Suspect::before, &Suspect::spread_before);
    probe(rewritten_probe, output, suspects, &Suspect::after, &Suspect::spread_after);
    std::erase_if(suspects, is_excused);
  }
  if (suspects.empty()) {
    return;
  }
  const Tensors operands = operands_of(source, inputs);
  const bool extreme = is_extreme(source, operands, source_probe.greatest());
  const bool is_spoilt = has_nan(before) && std::ranges::any_of(operands, has_infinity);
  const bool is_masked = !extreme && only_selects_infinity(source, operands);
  for (const Suspect& suspect : suspects) {
    const double spread = suspect.spread_before + suspect.spread_after;
    const bool is_range =
        (is_nan_and_infinity(suspect) && !(is_masked && std::isinf(suspect.before))) ||
        source_probe.met_wild_scale() || (is_spoilt && std::isnan(suspect.after)) ||
        (extreme && (source_probe.met_overflow() || suspect.gap <= kSpreads * spread));
    const auto kind = is_range ? Verdict::Kind::kOutOfRange : Verdict::Kind::kDifferent;
    if (kind > verdict.kind) {
      verdict.kind = kind;
      verdict.difference = describe(suspect, before, after);
    }
  }
}

}  // namespace

Verdict judge(const Module& source, const Module& rewritten, std::span<const Tensor> inputs) {
  Verdict verdict{.before = attempt([&] { return interpret(source, inputs); }).value_or(Tensors())};
  if (std::ranges::all_of(verdict.before,
                          [](const Tensor& result) { return result.size() == 0; })) {
    return verdict;
  }
  std::string refusal;
  const std::optional<Tensors> after =
      attempt([&] { return interpret(rewritten, inputs); }, &refusal);
  if (!after) {
    if (!breaks_an_assertion(rewritten, inputs)) {
      verdict.kind = Verdict::Kind::kDifferent;
      verdict.difference = fmt::format("only the replacement fails: {}", refusal);
    }
    return verdict;
  }
  verdict.kind = Verdict::Kind::kSame;
  verdict.after = *after;
  for (std::size_t output = 0; output < verdict.before.size(); ++output) {
    judge_output(source, rewritten, inputs, output, verdict);
  }
  return verdict;
}

std::string element_text(const Tensor& tensor, std::int64_t offset) {
  const Tensor element = tensor.strided_copy({}, {}, offset);
  return visit_wide(tensor.dtype(), [&]<Wide T>() -> std::string {
    const T value = element.values<T>().front();
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) {
        return "nan";
      }
      return tensor.dtype() == DType::kF64 ? fmt::format("{}", value)
                                           : fmt::format("{}", static_cast<float>(value));
    } else {
      return tensor.dtype() == DType::kBool ? fmt::format("{}", value != 0)
                                            : fmt::format("{}", value);
    }
  });
}

}  // namespace mxc::rule_check
