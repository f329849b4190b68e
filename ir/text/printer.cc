#include "ir/text/printer.h"

#include <fmt/ranges.h>

#include <memory>
#include <ostream>
#include <sstream>
#include <type_traits>
#include <unordered_map>

#include "ir/ops/dynamic.h"
#include "ir/support/names.h"
#include "ir/text/base64.h"
#include "ir/text/syntax.h"

namespace mxc {
namespace {

// Constants up to this many elements are written as lists of numbers.
constexpr std::int64_t kMostListed = 64;

std::string list_elements(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBool) {
    const Extents bits = tensor.values<std::int64_t>();
    return fmt::format("{}", std::vector<bool>(bits.begin(), bits.end()));
  }
  if (is_float(tensor.dtype()) && tensor.dtype() != DType::kF64) {
    const std::vector<double> wide = tensor.values<double>();
    return fmt::format("{}", std::vector<float>(wide.begin(), wide.end()));
  }
  return visit_wide(tensor.dtype(),
                    [&]<typename T>() { return fmt::format("{}", tensor.values<T>()); });
}

SymbolRanges all_symbols(const Module& module) {
  SymbolRanges symbols = module.symbols();
  walk(*module.graph, [&](const Node& node) {
    if (node.is(ops::kBind)) {
      for (const Dim& symbol : node.get(attr::kSymbols)) {
        symbol.collect_symbols(symbols);
      }
    }
  });
  return symbols;
}

class Printer {
 public:
  Printer(std::ostream& out, const PrintOptions& options) : out_(&out), options_(&options) {}

  void module(const Module& module) {
    write("mxir {}\n", kTextFormatVersion);
    for (const auto& [name, range] : all_symbols(module)) {
      if (range != kAnySize) {
        write("symbol {} in [{}, {}]\n", spell_name(name), range.low, range.high);
      }
    }
    for (const std::string& name : module.frozen_inputs) {
      write("frozen {}\n", spell_name(name));
    }
    for (const auto& [key, value] : module.metadata) {
      write("metadata {} = {}\n", spell_name(key), quote(value));
    }
    for (const Value* input : module.graph->arguments()) {
      labels_[input] = "%" + spell_name(module.input_names.at(input->index()));
    }
    write("graph");
    arguments(*module.graph);
    write(" -> (");
    separated(module.output_names, [&](const std::string& name) { write("{}", spell_name(name)); });
    write(")");
    body(*module.graph, "");
    write("\n");
  }

 private:
  template <typename... Args>
  void write(fmt::format_string<const Args&...> format, const Args&... args) {
    *out_ << fmt::format(format, args...);
  }

  template <typename Range, typename Item>
  void separated(const Range& range, const Item& item) {
    std::string_view separator;
    for (const auto& element : range) {
      *out_ << separator;
      item(element);
      separator = ", ";
    }
  }

  void label(const Value* value) {
    if (value == nullptr) {
      write("none");
      return;
    }
    std::string& text = labels_[value];
    if (text.empty()) {
      text = fmt::format("%{}", next_number_++);
    }
    *out_ << text;
  }

  void arguments(const Graph& graph) {
    write("(");
    separated(graph.arguments(), [&](const Value* argument) {
      label(argument);
      write(": {}", argument->type());
    });
    write(")");
  }

  void body(const Graph& graph, const std::string& indent) {
    const std::string inner = indent + "  ";
    write(" {{\n");
    for (const Guard& guard : graph.guards()) {
      write("{}guard {} because {}\n", inner, guard.condition, quote(guard.reason));
    }
    for (const Node& node : graph) {
      statement(node, inner);
    }
    write("{}}}", indent);
  }

  void statement(const Node& node, const std::string& indent) {
    const auto write_label = [&](const Value* value) { label(value); };
    *out_ << indent;
    separated(node.results(), write_label);
    write("{}{}{}", node.results().empty() ? "" : " = ", node.op().name,
          node.operands().empty() ? "" : " ");
    separated(node.operands(), write_label);
    attributes(node);
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      write(" region");
      arguments(*region);
      body(*region, indent);
    }
    if (!node.results().empty() && !text::has_bare_attribute(node.op())) {
      write(" : ");
      separated(node.results(), [&](const Value* result) { write("{}", result->type()); });
    }
    if (options_->origins && !node.origin().empty()) {
      write(" from ");
      separated(node.origin().names(), [&](const std::string& name) { write("{}", quote(name)); });
    }
    write("\n");
  }

  void attributes(const Node& node) {
    if (text::has_bare_attribute(node.op())) {
      write(" ");
      value(node.attributes().front());
      return;
    }
    Attributes shown;
    for (std::size_t i = 0; i < node.attributes().size(); ++i) {
      const NamedAttribute& attribute = node.attributes()[i];
      if (!node.op().attributes[i].optional || !identical(attribute.value, attribute.key->zero())) {
        shown.push_back(attribute);
      }
    }
    if (!shown.empty()) {
      write(" {{");
      separated(shown, [&](const NamedAttribute& attribute) {
        write("{} = ", attribute.key->name);
        value(attribute);
      });
      write("}}");
    }
  }

  void value(const NamedAttribute& attribute) {
    const auto write_value = [&]<typename T>(const T& held) {
      if constexpr (std::is_same_v<T, Choice>) {
        write("{}", attribute.key->words[held.index]);
      } else if constexpr (std::is_same_v<T, Constant>) {
        constant(held);
      } else if constexpr (std::is_same_v<T, Shape>) {
        write("[{}]", fmt::format("{}", fmt::join(held, ", ")));
      } else {
        write("{}", held);
      }
    };
    std::visit(write_value, attribute.value);
  }

  void constant(const Constant& constant) {
    write("{} ", constant.type());
    if (constant.size() <= kMostListed) {
      write("{}", list_elements(constant.load()));
    } else if (options_->store_weight) {
      write("weight({})", options_->store_weight(constant));
    } else if (const std::string form = options_->abbreviate ? options_->abbreviate(constant) : "";
               !form.empty()) {
      write("{}", form);
    } else {
      const Tensor tensor = constant.load();
      write("base64(\"");
      text::write_base64(*out_, tensor.bytes());
      write("\")");
      tensor.release_pages();
    }
  }

  std::ostream* out_;
  const PrintOptions* options_;
  std::unordered_map<const Value*, std::string> labels_;
  std::int64_t next_number_ = 0;
};

}  // namespace

void print(std::ostream& out, const Module& module, const PrintOptions& options) {
  Printer(out, options).module(module);
}

PrintOptions without_weights() {
  auto numbers = std::make_shared<std::unordered_map<const void*, std::int64_t>>();
  return {.store_weight = [numbers](const Constant& constant) {
    return numbers->emplace(constant.identity(), std::ssize(*numbers)).first->second;
  }};
}

std::string to_text(const Module& module, const PrintOptions& options) {
  std::ostringstream out;
  print(out, module, options);
  return out.str();
}

}  // namespace mxc
