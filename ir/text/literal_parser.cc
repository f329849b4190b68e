#include "ir/text/literal_parser.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <type_traits>

#include "ir/support/limits.h"
#include "ir/support/names.h"
#include "ir/support/random.h"
#include "ir/text/base64.h"

namespace mxc::text {
namespace {

template <typename T>
Tensor exact_scalar(DType dtype, std::string_view numeral) {
  const std::vector<T> value{to_number<T>(numeral)};
  Tensor tensor = Tensor::from(dtype, {}, value);
  require(tensor.values<T>() == value, "{} does not fit in {}", numeral, dtype);
  return tensor;
}

}  // namespace

void LiteralParser::declare_symbol() {
  const std::string name = scanner_->name();
  scanner_->expect("in");
  const Extents ends = numbers<std::int64_t>();
  require(ends.size() == 2 && 0 <= ends[0] && ends[0] <= ends[1] && ends[1] < Interval::kInfinity,
          "a range is [low, high], with 0 <= low <= high");
  require(ranges_.emplace(name, Interval{.low = ends[0], .high = ends[1]}).second,
          "the symbol {} is declared twice", quote(name));
}

Dim LiteralParser::dim() {
  limits::kExpressionDepth.check(++depth_);
  Dim sum = scanner_->accept("-") ? -product() : product();
  while (scanner_->peek() == '+' || scanner_->peek() == '-') {
    const bool adds = scanner_->accept("+") || !scanner_->accept("-");
    sum = adds ? sum + product() : sum - product();
  }
  --depth_;
  return sum;
}

Dim LiteralParser::product() {
  Dim result = factor();
  while (scanner_->accept("*")) {
    result = result * factor();
  }
  return result;
}

Dim LiteralParser::factor() {
  if (is_digit(scanner_->peek())) {
    return scanner_->integer();
  }
  if (scanner_->accept("(")) {
    Dim inner = dim();
    scanner_->expect(")");
    return inner;
  }
  const std::string name = scanner_->name();
  if (!scanner_->accept("(")) {
    const auto declared = ranges_.find(name);
    return Dim(
        Symbol{.name = name, .range = declared != ranges_.end() ? declared->second : kAnySize});
  }
  require(name == "floordiv" || name == "min" || name == "max", "{} is not floordiv, min or max",
          quote(name));
  const Dim left = dim();
  scanner_->expect(",");
  const Dim right = dim();
  scanner_->expect(")");
  if (name == "floordiv") {
    return floor_div(left, right);
  }
  return name == "min" ? min(left, right) : max(left, right);
}

Condition LiteralParser::condition() {
  const Dim left = dim();
  if (scanner_->accept("==")) {
    return equal(left, dim());
  }
  scanner_->expect("<=");
  return at_most(left, dim());
}

Shape LiteralParser::shape() {
  Shape dims;
  scanner_->expect("[");
  scanner_->list("]", [&] { dims.push_back(dim()); });
  return dims;
}

DType LiteralParser::dtype() {
  const std::string_view name = scanner_->word();
  const std::optional<DType> parsed = parse_dtype(name);
  if (!parsed) {
    fail("{} is no element type", quote(name));
  }
  return *parsed;
}

TensorType LiteralParser::type() { return {.dtype = dtype(), .shape = shape()}; }

bool LiteralParser::boolean() {
  const bool value = scanner_->accept("true");
  if (!value && !scanner_->accept("false")) {
    scanner_->fail_expected("true or false");
  }
  return value;
}

Choice LiteralParser::choice(const AttributeInfo& key) {
  const auto found = std::ranges::find(key.words, scanner_->word());
  require(found != key.words.end(), "{} must be one of {}", key.name,
          fmt::format("{}", fmt::join(key.words, ", ")));
  return {.index = static_cast<std::size_t>(found - key.words.begin())};
}

template <typename T>
std::vector<T> LiteralParser::numbers() {
  std::vector<T> values;
  scanner_->expect("[");
  scanner_->list("]", [&] { values.push_back(to_number<T>(scanner_->numeral())); });
  return values;
}

Tensor LiteralParser::scalar(DType dtype) {
  if (dtype == DType::kBool) {
    return Tensor::from(dtype, {}, std::vector{boolean() ? 1.0 : 0.0});
  }
  const std::string_view numeral = scanner_->numeral();
  if (is_float(dtype)) {
    // By way of a double, an f32 would be rounded twice.
    const double value =
        dtype == DType::kF32 ? to_number<float>(numeral) : to_number<double>(numeral);
    return Tensor::from(dtype, {}, std::vector{value});
  }
  return dtype == DType::kU64 ? exact_scalar<std::uint64_t>(dtype, numeral)
                              : exact_scalar<std::int64_t>(dtype, numeral);
}

Tensor LiteralParser::listed_elements(DType dtype, const Extents& shape) {
  std::vector<std::byte> bytes;
  scanner_->list("]", [&] {
    const Tensor element = scalar(dtype);
    std::ranges::copy(element.bytes(), std::back_inserter(bytes));
  });
  const std::int64_t count = std::ssize(bytes) / byte_width(dtype);
  require(count == element_count(shape), "{} elements are listed for a tensor of {}", count,
          element_count(shape));
  Tensor tensor(dtype, shape);
  std::ranges::copy(bytes, tensor.mutable_data());
  return tensor;
}

Tensor LiteralParser::encoded_elements(DType dtype, const Extents& shape) {
  const std::string encoded = scanner_->string();
  require(element_count(shape) <= std::ssize(encoded), "base64 is too short for its tensor");
  // Bools pass through bytes, so that each ends up as 0 or 1.
  Tensor tensor(dtype == DType::kBool ? DType::kU8 : dtype, shape);
  read_base64(encoded, {tensor.mutable_data(), tensor.bytes().size()});
  return tensor.cast(dtype);
}

Constant LiteralParser::random_elements(DType dtype, const Extents& shape) {
  const auto seed = to_number<std::uint64_t>(scanner_->numeral());
  double low = -1;
  double high = 1;
  if (scanner_->accept(",")) {
    low = to_number<double>(scanner_->numeral());
    scanner_->expect(",");
    high = to_number<double>(scanner_->numeral());
  }
  return Constant::deferred(dtype, shape, [=] {
    Random random(seed);
    std::vector<double> values(element_count(shape));
    std::ranges::generate(values, [&] {
      return dtype == DType::kBool ? static_cast<double>(random.bits() % 2)
                                   : random.real(low, high);
    });
    return Tensor::from(dtype, shape, values);
  });
}

Constant LiteralParser::constant() {
  const TensorType declared = type();
  require(is_static(declared.shape), "a constant cannot have the type {}", declared);
  const DType dtype = declared.dtype;
  const Extents shape = evaluate(declared.shape);
  if (scanner_->accept("[")) {
    return listed_elements(dtype, shape);
  }
  const std::string_view form = scanner_->word();
  scanner_->expect("(");
  Constant result;
  if (form == "splat") {
    result = Constant::deferred(
        dtype, shape, [shape, element = scalar(dtype)] { return element.broadcast_to(shape); });
  } else if (form == "base64") {
    result = encoded_elements(dtype, shape);
  } else if (form == "random") {
    result = random_elements(dtype, shape);
  } else {
    require(form == "weight", "{} is not splat, base64, random or weight", quote(form));
    require(options_->load_weight != nullptr, "this text was printed without its weights");
    result = options_->load_weight(scanner_->integer(), dtype, shape);
  }
  scanner_->expect(")");
  return result;
}

Attribute LiteralParser::attribute(const AttributeInfo& key) {
  const auto read = [&]<typename T>(const T& /*zero*/) -> Attribute {
    if constexpr (std::is_same_v<T, bool>) {
      return boolean();
    } else if constexpr (std::is_arithmetic_v<T>) {
      return to_number<T>(scanner_->numeral());
    } else if constexpr (std::is_same_v<T, Choice>) {
      return choice(key);
    } else if constexpr (std::is_same_v<T, DType>) {
      return dtype();
    } else if constexpr (std::is_same_v<T, Dim>) {
      return dim();
    } else if constexpr (std::is_same_v<T, Shape>) {
      return shape();
    } else if constexpr (std::is_same_v<T, Constant>) {
      return constant();
    } else {
      return numbers<typename T::value_type>();
    }
  };
  return std::visit(read, key.zero());
}

}  // namespace mxc::text
