#include "compiler/rule_check/examples.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <utility>

#include "compiler/jobs/opt.h"
#include "ir/clone.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/source.h"
#include "ir/text/parser.h"

namespace mxc::rule_check {

// Defined by mxc_embed.
std::span<const std::pair<std::string_view, std::string_view>> example_files();

namespace {

std::vector<Module> parse_examples() {
  std::vector<Module> examples;
  for (const auto& [name, text] : example_files()) {
    for (const auto part : std::views::split(text, kModuleSeparator)) {
      examples.push_back(
          parse(std::string_view(part.begin(), part.end()), {.file_name = std::string(name)}));
    }
  }
  return examples;
}

// The op that a rule might confuse with this one.
const Op* sibling_of(const Op* op) {
  constexpr std::array kPairs{std::pair(&ops::kAdd, &ops::kSub), std::pair(&ops::kMul, &ops::kDiv),
                              std::pair(&ops::kMin, &ops::kMax), std::pair(&ops::kAnd, &ops::kOr),
                              std::pair(&ops::kLess, &ops::kLessEqual)};
  for (const auto& [first, second] : kPairs) {
    if (first == op || second == op) {
      return first == op ? second : first;
    }
  }
  return op;
}

class Variation {
 public:
  Variation(const Module& example, Palette& palette, Builder& builder)
      : palette_(&palette),
        builder_(&builder),
        is_ordinary_(needs_ordinary_values(example)),
        change_share_(1 / static_cast<double>(example.graph->size())) {
    for (const auto& [name, range] : example.symbols()) {
      const Dim size = palette.size();
      sizes_[name] = size.is_constant() ? Dim(std::clamp(size.value(), range.low, range.high))
                                        : Dim(Symbol{.name = name, .range = range});
    }
  }

  Value* copy(const Graph& graph) {
    std::uint64_t place = 0;
    for (const Value* input : graph.arguments()) {
      copies_.map(input, choices().within(place++, [&] { return copy_input(*input); }));
    }
    for (const Node& node : graph) {
      if (!node.is(ops::kYield)) {
        copies_.map(node.result(), choices().within(place++, [&] { return copy_node(node); }));
      }
    }
    return copies_[graph.results().front()];
  }

 private:
  Choices& choices() const { return palette_->choices(); }
  DType retyped(DType dtype) const {
    return dtype == DType::kF32 ? palette_->float_dtype() : dtype;
  }

  Value* copy_input(const Value& input) {
    TensorType type{.dtype = retyped(input.dtype()), .shape = substitute(input.shape(), sizes_)};
    if (choices().chance(change_share_)) {
      type.shape = palette_->narrowed(type.shape);
    }
    if (type.dtype == DType::kI64 && choices().chance(0.5)) {
      type.dtype = palette_->theme();
    }
    return !is_ordinary_ && is_static(type.shape) && choices().chance(0.3) &&
                   palette_->prefers_constant()
               ? ops::constant(*builder_, palette_->constant(type))
               : builder_->graph().add_argument(type);
  }

  Value* copy_node(const Node& node) {
    const Op* op = &node.op();
    Values operands = copies_[node.operands()];
    Attributes attributes = substitute(node.attributes(), sizes_);
    for (auto& [key, value] : attributes) {
      if (const DType* dtype = std::get_if<DType>(&value)) {
        value = retyped(*dtype);
      } else if (const Constant* constant = std::get_if<Constant>(&value)) {
        value = Constant(constant->load().cast(retyped(constant->dtype())));
      }
    }
    if (choices().chance(change_share_)) {
      if (!attributes.empty()) {
        change(attributes[choices().below(std::ssize(attributes))]);
      } else if (operands.size() >= 2 && choices().chance(0.5)) {
        std::swap(operands[operands.size() - 2], operands.back());
      } else {
        op = sibling_of(op);
      }
    }
    return builder_->create(*op, operands, attributes);
  }

  template <typename T>
  void exchange_two(std::vector<T>& items) {
    const std::int64_t first = choices().below(std::ssize(items));
    std::swap(items[first], items[choices().below(std::ssize(items))]);
  }

  void change(NamedAttribute& attribute) {
    if (auto* axes = std::get_if<Axes>(&attribute.value)) {
      exchange_two(*axes);
    } else if (auto* shape = std::get_if<Shape>(&attribute.value)) {
      exchange_two(*shape);
    } else if (auto* constant = std::get_if<Constant>(&attribute.value)) {
      *constant = palette_->constant(constant->type());
    } else if (!is_ordinary_ || !std::holds_alternative<double>(attribute.value)) {
      attribute.value = palette_->attribute(*attribute.key);
    }
  }

  Palette* palette_;
  Builder* builder_;
  bool is_ordinary_;
  double change_share_;  // About one change in all.
  Substitution sizes_;
  Cloner copies_;
};

}  // namespace

std::vector<const Module*> examples_for(std::string_view rule) {
  static const std::vector<Module> examples = parse_examples();
  std::vector<const Module*> found;
  for (const Module& example : examples) {
    if (example.output_names.front() == rule) {
      found.push_back(&example);
    }
  }
  return found;
}

bool needs_ordinary_values(const Module& example) { return example.metadata.contains("values"); }

Value* vary_example(const Module& example, Palette& palette, Builder& builder) {
  return Variation(example, palette, builder).copy(*example.graph);
}

}  // namespace mxc::rule_check
