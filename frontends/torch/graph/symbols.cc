#include "frontends/torch/graph/symbols.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "frontends/torch/graph/expression.h"
#include "ir/contract.h"

namespace mxc::from_torch {
namespace {

// The least size that PyTorch traces a symbol with.
constexpr std::int64_t kLeastTraced = 2;

// `look_up` may raise an Error. The records are only hints, so what cannot be read is unknown.
std::optional<Dim> evaluate_size(const std::string& size,
                                 const std::function<Dim(const std::string&)>& look_up) {
  try {
    Graph scratch;
    Builder builder(scratch);
    builder.set_folding(true);
    return evaluate(builder, parse_expression(size),
                    [&](const Expression& variable) {
                      return Number{.value = Scalar::integer(look_up(variable.path.front()))};
                    })
        .value.dim();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Gives the symbols large values that differ, and that strides divide.
class Sampler {
 public:
  std::optional<Extents> sample(const Names& sizes) {
    constexpr std::int64_t kFirst = 960;
    constexpr std::int64_t kStep = 192;
    Extents extents;
    for (const std::string& size : sizes) {
      const std::optional<Dim> dim = evaluate_size(size, [&](const std::string& symbol) {
        return values_.emplace(symbol, kFirst + (kStep * std::ssize(values_))).first->second;
      });
      if (!dim) {
        return std::nullopt;
      }
      extents.push_back(dim->value());
    }
    return extents;
  }

  std::optional<bool> is_contiguous(const TensorRecord& record) {
    const std::optional<Extents> sizes = sample(record.sizes);
    const std::optional<Extents> strides = sample(record.strides);
    if (!sizes || !strides || sizes->size() != strides->size()) {
      return std::nullopt;
    }
    std::int64_t dense = 1;
    for (std::size_t axis = sizes->size(); axis-- > 0;) {
      if ((*sizes)[axis] != 1 && (*strides)[axis] != dense) {
        return false;
      }
      if (__builtin_mul_overflow(dense, (*sizes)[axis], &dense) && axis > 0) {
        return std::nullopt;
      }
    }
    return true;
  }

 private:
  Bindings values_;
};

}  // namespace

std::optional<Dim> SymbolTable::value_of(const std::string& size) const {
  return evaluate_size(size, [&](const std::string& symbol) {
    require(values_.contains(symbol), "{} has no value", quote(symbol));
    return values_.at(symbol);
  });
}

std::optional<Shape> SymbolTable::value_of(const Names& sizes) const {
  Shape shape;
  for (const std::string& size : sizes) {
    const std::optional<Dim> dim = value_of(size);
    if (!dim) {
      return std::nullopt;
    }
    shape.push_back(*dim);
  }
  return shape;
}

void SymbolTable::learn(const std::string& size, const Dim& dim) {
  const std::optional<Dim> form =
      evaluate_size(size, [](const std::string& symbol) { return Dim(Symbol{.name = symbol}); });
  if (!form || form->terms().size() != 1) {
    return;
  }
  const auto& [coefficient, factors] = form->terms().front();
  if (coefficient > 0 && factors.size() == 1 && factors.front()->kind == Dim::Atom::Kind::kSymbol) {
    define(factors.front()->symbol.name, floor_div(dim - form->offset(), coefficient));
  }
}

bool SymbolTable::is_as_traced() const {
  return std::ranges::all_of(std::views::values(values_),
                             [](const Dim& dim) { return dim.bounds().high >= kLeastTraced; });
}

std::optional<std::string> symbol_in(const std::string& size) {
  const std::optional<Dim> form =
      evaluate_size(size, [](const std::string& symbol) { return Dim(Symbol{.name = symbol}); });
  const Symbol* symbol = form ? form->symbol() : nullptr;
  return symbol == nullptr ? std::nullopt : std::optional(symbol->name);
}

// A minimum of 2 is what PyTorch records where none was given, and it lets 1 pass.
Interval enforced_range(const std::string& size, const SymbolRanges& recorded) {
  const std::optional<Dim> form = evaluate_size(size, [&](const std::string& symbol) {
    const auto found = recorded.find(symbol);
    const auto [low, high] = found == recorded.end() ? kAnySize : found->second;
    const Interval range{.low = low == kLeastTraced ? 1 : std::max(low, kAnySize.low),
                         .high = std::min(high, kAnySize.high)};
    return bounded(symbol, range.low <= range.high ? range : kAnySize);
  });
  const Interval range = form ? form->bounds() : kAnySize;
  // An offset does not make an open range a closed one.
  return {.low = std::max(range.low, kAnySize.low),
          .high = range.high < kAnySize.high / 2 ? range.high : kAnySize.high};
}

// These ops keep the order of the elements, so a contiguous result can be a view only of a
// contiguous operand. Their copies are contiguous, unless they change nothing but the strides.
std::optional<bool> shares_storage(const TensorRecord& operand, const TensorRecord& result) {
  if (operand.dtype != result.dtype || operand.device != result.device) {
    return false;
  }
  const bool same_sizes = operand.sizes == result.sizes;
  if (same_sizes && operand.strides == result.strides) {
    return true;
  }
  Sampler sampler;
  const std::optional<bool> from = sampler.is_contiguous(operand);
  const std::optional<bool> to = sampler.is_contiguous(result);
  if (!from || !to || (same_sizes && !*from && !*to)) {
    return std::nullopt;
  }
  return *from == *to;
}

}  // namespace mxc::from_torch
