#include "frontends/onnx/write/shapes.h"

#include <algorithm>
#include <optional>

#include "ir/condition.h"

namespace mxc::to_onnx {
namespace {

constexpr std::int64_t kAllowZeroOpset = 14;

bool is_positive(const Dim& dim) { return proved(at_least(dim, 1)); }

Shape without_ones(Shape shape) {
  std::erase(shape, Dim(1));
  return shape;
}

// A target for Reshape in which 0 copies a size, and -1 stands for one that the others determine.
// They do not if one of them can be 0.
std::optional<Extents> constant_target(const Shape& from, const Shape& to) {
  Extents target;
  bool others_are_positive = true;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    const Dim& dim = to[axis];
    if (dim.is_constant() && dim.value() > 0) {
      target.push_back(dim.value());
    } else if (axis < from.size() && from[axis] == dim) {
      target.push_back(0);
      others_are_positive = others_are_positive && is_positive(dim);
    } else {
      target.push_back(-1);
    }
  }
  const auto open = std::ranges::count(target, -1);
  return open == 0 || (open == 1 && others_are_positive) ? std::optional(target) : std::nullopt;
}

}  // namespace

void Shapes::add_input(Wire input, const Shape& shape) {
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (const Symbol* symbol = shape[axis].symbol()) {
      sources_.emplace(symbol->name, Source{.input = input, .axis = axis});
    }
  }
}

void Shapes::add_computed(Wire sizes, const Shape& symbols) {
  for (std::int64_t i = 0; i < std::ssize(symbols); ++i) {
    sources_[symbols[i].symbol()->name] = {.input = sizes, .axis = i, .is_computed = true};
  }
}

// Div truncates, so a dividend that may be negative is first rounded down by Mod, which floors.
Wire Shapes::quotient(const Dim& dividend, const Dim& divisor) {
  Wire left = size(dividend);
  const Wire right = size(max(divisor, 1));
  if (!proved(at_least(dividend, 0))) {
    left = emitter_->apply("Sub", {left, emitter_->apply("Mod", {left, right})});
  }
  return emitter_->apply("Div", {left, right});
}

Wire Shapes::atom(const Dim::Atom& atom) {
  if (atom.kind == Dim::Atom::Kind::kFloorDiv) {
    return quotient(atom.left, atom.right);
  }
  if (atom.kind != Dim::Atom::Kind::kSymbol) {
    return emitter_->apply(atom.kind == Dim::Atom::Kind::kMin ? "Min" : "Max",
                           {size(atom.left), size(atom.right)});
  }
  const Source& source = sources_.at(atom.symbol.name);
  const Wire shape = source.is_computed
                         ? source.input
                         : emitter_->add_node("Shape", {source.input}, {}, {DType::kI64}).front();
  return emitter_->apply("Gather", {shape, emitter_->integers({source.axis})});
}

Wire Shapes::product(const Dim::Term& term) {
  Wire result = atom(*term.factors.front());
  for (const Dim::AtomPointer& factor : std::span(term.factors).subspan(1)) {
    result = emitter_->apply("Mul", {result, atom(*factor)});
  }
  return term.coefficient == 1 ? result : emitter_->apply("Mul", {result, size(term.coefficient)});
}

Wire Shapes::size(const Dim& dim) {
  if (dim.is_constant()) {
    return emitter_->integers({dim.value()});
  }
  Wire sum = product(dim.terms().front());
  for (const Dim::Term& term : dim.terms().subspan(1)) {
    sum = emitter_->apply("Add", {sum, product(term)});
  }
  return dim.offset() == 0 ? sum : emitter_->apply("Add", {sum, size(dim.offset())});
}

Wire Shapes::vector(const std::vector<Dim>& elements) {
  if (is_static(elements)) {
    Extents numbers;
    std::ranges::transform(elements, std::back_inserter(numbers), &Dim::value);
    return emitter_->integers(numbers);
  }
  Wires parts;
  for (const Dim& element : elements) {
    parts.push_back(size(element));
  }
  return parts.size() == 1 ? parts.front() : emitter_->apply("Concat", parts, {{"axis", 0}});
}

Wire Shapes::apply_to_unit_axes(const std::string& op, Wire x, const Shape& shape) {
  Axes axes = identity_permutation(std::ssize(shape));
  std::erase_if(axes, [&](std::int64_t axis) { return shape[axis] != 1; });
  return axes.empty() ? x : emitter_->apply(op, {x, emitter_->integers(axes)});
}

Wire Shapes::reshape(Wire x, const Shape& from, const Shape& to) {
  if (from == to) {
    return x;
  }
  if (const std::optional<Extents> target = constant_target(from, to)) {
    return emitter_->apply("Reshape", {x, emitter_->integers(*target)});
  }
  if (without_ones(from) == without_ones(to)) {
    return apply_to_unit_axes("Unsqueeze", apply_to_unit_axes("Squeeze", x, from), to);
  }
  Settings settings;
  if (emitter_->opset() >= kAllowZeroOpset ? !std::ranges::all_of(to, is_positive)
                                           : element_count(to) == 0) {
    settings["allowzero"] = 1;
  }
  return emitter_->apply("Reshape", {x, vector(to)}, settings);
}

// In Expand's target, a 1 keeps the operand's size.
Wire Shapes::broadcast(Wire x, const Shape& from, const Shape& to) {
  if (from == to) {
    return x;
  }
  const Shape aligned = with_rank(from, std::ssize(to));
  Shape target = to;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (aligned[axis] == to[axis]) {
      target[axis] = 1;
    }
  }
  return emitter_->apply("Expand", {x, vector(target)});
}

Wire Shapes::slice(Wire x, const Shape& shape, const Span& span) {
  const Dim& length = shape[span.axis];
  Dim start = span.start;
  Dim end = start + (span.size * span.step);
  if (span.step < 0) {
    // The end may be before the first element, so it is counted from the back. It is then negative
    // provided that the start is an element, which that of an empty slice need not be.
    start = is_positive(span.size) ? start : max(min(start, length - 1), 0);
    end = start + (span.size * span.step) - length;
  }
  return emitter_->apply("Slice", {x, size(start), size(end), size(span.axis),
                                   span.step == 1 ? Wire() : size(span.step)});
}

}  // namespace mxc::to_onnx
