#include "compiler/suggest/rule_writer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "ir/folding.h"
#include "ir/ops/convolution.h"
#include "passes/rewrite/search.h"

namespace mxc {
namespace {

constexpr char kHole = '@';

// A size in a type or an attribute.
struct Slot {
  Dim size;
  std::size_t list = 0;      // Of the shape or attribute that it is in.
  std::size_t from_end = 0;  // Its place in that.
  bool is_padding = false;
};

// A rule's text, with a hole for each slot.
struct Draft {
  std::string text;
  std::vector<Slot> slots;
};

// A rule's number matches but for rounding, unless it is whole.
std::optional<std::string> numeral(const Value& value) {
  const std::optional<double> number = scalar_of(&value);
  if (!number || std::isnan(*number)) {
    return std::nullopt;
  }
  if (value.dtype() == DType::kBool) {
    return fmt::format("{}", *number != 0);
  }
  return value.dtype() == DType::kF64 || *number == std::round(*number)
             ? fmt::format("{}", *number)
             : fmt::format("{}", static_cast<float>(*number));
}

class Drafter {
 public:
  explicit Drafter(const Subgraph& subgraph) : subgraph_(&subgraph) {}

  Draft draft() && {
    label(subgraph_->front()->result());
    std::vector<std::string> parameters;
    parameters.reserve(parameters_.size());
    for (const Value* value : parameters_) {
      parameters.push_back(parameter(*value));
    }
    std::string text = fmt::format("({}{}) {{\n", parameters.size() > 1 ? "\n    " : "",
                                   fmt::join(parameters, ",\n    "));
    for (const Node* node : statements_) {
      text += statement(*node);
    }
    return {.text = text + "}\n", .slots = std::move(slots_)};
  }

 private:
  // Operands come before their user, so the order of the nodes in their graph does not count.
  void label(const Value* value) {
    if (labels_.contains(value)) {
      return;
    }
    const Node* node = value->producer();
    if (std::ranges::find(*subgraph_, node) == subgraph_->end()) {
      const bool is_weight = constant_of(value) != nullptr;
      labels_[value] = is_weight ? fmt::format("%w{}", weights_++) : fmt::format("%x{}", inputs_++);
      parameters_.push_back(value);
      return;
    }
    for (const Value* operand : node->operands()) {
      if (operand != nullptr && !numeral(*operand)) {
        label(operand);
      }
    }
    labels_[value] = fmt::format("%{}", statements_.size());
    statements_.push_back(node);
  }

  // `keeps_ones` is for sizes of which 1 means something else: broadcasting, or a plain
  // convolution.
  std::string sizes(std::span<const Dim> dims, bool keeps_ones, bool is_padding = false) {
    std::string text;
    for (std::size_t i = 0; i < dims.size(); ++i) {
      text += i > 0 ? ", " : "";
      if (keeps_ones && dims[i] == 1) {
        text += '1';
        continue;
      }
      text += kHole;
      slots_.push_back(
          {.size = dims[i], .list = lists_, .from_end = dims.size() - i, .is_padding = is_padding});
    }
    ++lists_;
    return text;
  }

  std::string parameter(const Value& value) {
    return fmt::format("{}: {}{}[{}]", labels_.at(&value),
                       constant_of(&value) != nullptr ? "constant " : "", value.dtype(),
                       sizes(value.shape(), true));
  }

  std::string setting(const NamedAttribute& attribute) {
    const AttributeInfo* key = attribute.key;
    const auto spell = [&]<typename T>(const T& held) -> std::string {
      if constexpr (std::is_same_v<T, Choice>) {
        return std::string(key->words[held.index]);
      } else if constexpr (std::is_same_v<T, Constant>) {
        return "_";
      } else if constexpr (std::is_same_v<T, Dim>) {
        return sizes({&held, 1}, false);
      } else if constexpr (std::is_same_v<T, Shape>) {
        const bool is_padding = key == &attr::kPadsBefore || key == &attr::kPadsAfter;
        return fmt::format("[{}]", sizes(held, false, is_padding));
      } else if constexpr (std::is_same_v<T, std::int64_t>) {
        return key == &attr::kGroups ? sizes(Shape{held}, true) : std::to_string(held);
      } else {
        return fmt::format("{}", held);
      }
    };
    return fmt::format("{} = {}", key->name, std::visit(spell, attribute.value));
  }

  std::string statement(const Node& node) {
    std::vector<std::string> operands;
    for (const Value* operand : node.operands()) {
      const std::optional<std::string> bare = operand != nullptr ? numeral(*operand) : "none";
      operands.push_back(bare ? *bare : labels_.at(operand));
    }
    std::vector<std::string> settings;
    for (std::size_t i = 0; i < node.attributes().size(); ++i) {
      const NamedAttribute& attribute = node.attributes()[i];
      if (!node.op().attributes[i].optional || !identical(attribute.value, attribute.key->zero())) {
        settings.push_back(setting(attribute));
      }
    }
    return fmt::format("  {} = {} {}{}\n", labels_.at(node.result()), node.op().name,
                       fmt::join(operands, ", "),
                       settings.empty() ? "" : fmt::format(" {{{}}}", fmt::join(settings, ", ")));
  }

  const Subgraph* subgraph_;
  std::unordered_map<const Value*, std::string> labels_;
  std::vector<const Value*> parameters_;
  std::vector<const Node*> statements_;
  std::size_t inputs_ = 0;
  std::size_t weights_ = 0;
  std::vector<Slot> slots_;
  std::size_t lists_ = 0;
};

// For each slot, the first of those that are equal to it in every draft. Two axes of one shape are
// never joined: an image is square by chance.
std::vector<std::size_t> join_equal_slots(std::span<const Draft> drafts) {
  const std::vector<Slot>& slots = drafts.front().slots;
  std::vector<std::size_t> leaders;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const auto is_taken = [&](std::size_t leader) {
      for (std::size_t other = 0; other < slot; ++other) {
        if (leaders[other] == leader && slots[other].list == slots[slot].list) {
          return true;
        }
      }
      return false;
    };
    std::size_t best = slot;
    for (std::size_t other = 0; other < slot && !slots[slot].is_padding; ++other) {
      const auto is_equal = [&](const Draft& draft) {
        return draft.slots[other].size == draft.slots[slot].size;
      };
      if (leaders[other] == other && !slots[other].is_padding &&
          std::ranges::all_of(drafts, is_equal) && !is_taken(other) &&
          (best == slot || slots[other].from_end == slots[slot].from_end)) {
        best = other;
      }
    }
    leaders.push_back(best);
  }
  return leaders;
}

// A number where it is the same in every draft and says more than a size; a name; or else `_`.
std::vector<std::string> spell_slots(std::span<const Draft> drafts) {
  const std::vector<std::size_t> leaders = join_equal_slots(drafts);
  std::vector<std::string> words;
  int names = 0;
  for (std::size_t i = 0; i < leaders.size(); ++i) {
    const Slot& slot = drafts.front().slots[i];
    const auto agrees = [&](const Draft& draft) { return draft.slots[i].size == slot.size; };
    if (slot.size.is_constant() && (slot.is_padding || slot.size == 0 || slot.size == 1) &&
        std::ranges::all_of(drafts, agrees)) {
      words.push_back(std::to_string(slot.size.value()));
    } else if (leaders[i] != i) {
      words.push_back(words[leaders[i]]);
    } else {
      words.push_back(std::ranges::count(leaders, i) > 1 ? fmt::format("d{}", names++) : "_");
    }
  }
  return words;
}

}  // namespace

std::string structure_of(const Subgraph& subgraph) { return Drafter(subgraph).draft().text; }

std::string write_rule(std::string_view name, std::span<const Subgraph> occurrences) {
  std::vector<Draft> drafts;
  for (const Subgraph& occurrence : occurrences) {
    drafts.push_back(Drafter(occurrence).draft());
  }
  const std::vector<std::string> words = spell_slots(drafts);
  std::string text = fmt::format("fusion {}", name);
  auto word = words.begin();
  for (const char c : drafts.front().text) {
    text += c == kHole ? *word++ : std::string(1, c);
  }
  return text;
}

}  // namespace mxc
