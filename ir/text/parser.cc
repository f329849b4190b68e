#include "ir/text/parser.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/builder.h"
#include "ir/ops/source.h"
#include "ir/support/limits.h"
#include "ir/support/names.h"
#include "ir/text/literal_parser.h"
#include "ir/text/printer.h"
#include "ir/text/syntax.h"
#include "ir/verifier.h"

namespace mxc {
namespace {

class Parser {
 public:
  // The size of each constant is added to `folded_bytes`.
  Parser(text::Scanner& scanner, const ParseOptions& options, limits::Tally& folded_bytes)
      : scanner_(&scanner), literals_(scanner, options), folded_bytes_(&folded_bytes) {}

  Module module() {
    Module result;
    header(result);
    scanner_->expect("graph");
    const std::size_t start = scanner_->mark();
    scopes_.emplace_back();
    result.input_names = arguments(*result.graph);
    const bool has_names = scanner_->accept("->");
    if (has_names) {
      scanner_->expect("(");
      scanner_->list(")", [&] { result.output_names.push_back(scanner_->name()); });
    }
    body(*result.graph);
    if (!scanner_->at_end()) {
      scanner_->fail_expected("the end");
    }
    for (std::size_t i = 0; !has_names && i < result.graph->results().size(); ++i) {
      result.output_names.push_back(fmt::format("output{}", i));
    }
    scanner_->set_mark(start);
    verify(result);
    return result;
  }

 private:
  // A value's name, and the spelling that tells `%0` from `%"0"`.
  struct Label {
    std::string name;
    std::string spelling;
  };

  void header(Module& module) {
    if (scanner_->accept("mxir")) {
      text::read_version(*scanner_, kTextFormatVersion);
    }
    while (true) {
      if (scanner_->accept("symbol")) {
        literals_.declare_symbol();
      } else if (scanner_->accept("frozen")) {
        module.frozen_inputs.push_back(scanner_->name());
      } else if (scanner_->accept("metadata")) {
        std::string& value = module.metadata[scanner_->name()];
        scanner_->expect("=");
        value = scanner_->string();
      } else {
        return;
      }
    }
  }

  Label label() {
    scanner_->expect("%");
    if (is_digit(scanner_->peek())) {
      const std::string digits = std::to_string(scanner_->integer());
      return {.name = digits, .spelling = digits};
    }
    const std::string name = scanner_->name();
    return {.name = name, .spelling = spell_name(name)};
  }

  void define(const Label& label, Value* value) {
    require(scopes_.back().emplace(label.spelling, value).second, "%{} is defined twice",
            label.spelling);
  }

  Value* use() {
    const std::string spelling = label().spelling;
    for (std::size_t level = scopes_.size(); level-- > 0;) {
      if (const auto found = scopes_[level].find(spelling); found != scopes_[level].end()) {
        return found->second;
      }
    }
    fail("%{} is not defined", spelling);
  }

  std::vector<std::string> arguments(Graph& graph) {
    std::vector<std::string> names;
    scanner_->expect("(");
    scanner_->list(")", [&] {
      const Label argument = label();
      scanner_->expect(":");
      define(argument, graph.add_argument(literals_.type()));
      names.push_back(argument.name);
    });
    return names;
  }

  void body(Graph& graph) {
    scanner_->expect("{");
    while (!scanner_->accept("}")) {
      if (scanner_->accept("guard")) {
        const Condition condition = literals_.condition();
        graph.assume({.condition = condition,
                      .reason = scanner_->accept("because") ? plain_or_quoted(scanner_->string())
                                                            : "a guard fails"});
      } else {
        statement(graph);
      }
    }
    graph.results();  // Raises an Error here if the `yield` is missing.
  }

  void statement(Graph& graph) {
    std::vector<Label> labels;
    if (scanner_->peek() == '%') {
      scanner_->list("=", [&] { labels.push_back(label()); });
    }
    const Op& op = text::read_op(*scanner_);
    const std::size_t start = scanner_->mark();
    Builder builder(graph);
    builder.observe([this](const Node& node) { count(node); });
    const Values inputs = op.arity.most > 0 ? operands(builder) : Values();
    const Attributes settings = attributes(op);
    Regions bodies = regions(graph);
    Types declared;
    for (bool more = scanner_->accept(":"); more; more = scanner_->accept(",")) {
      declared.push_back(literals_.type());
    }
    builder.set_origin(origin());

    scanner_->set_mark(start);
    const Values& results = builder.create_node(op, inputs, settings, std::move(bodies)).results();
    require(
        labels.size() == results.size() && (declared.empty() || declared.size() == labels.size()),
        "{} has {} results here", op.name, results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!declared.empty()) {
        require(declared[i] == results[i]->type(), "{} gives {}, not {}", op.name,
                results[i]->type(), declared[i]);
      }
      define(labels[i], results[i]);
    }
  }

  void count(const Node& node) {
    nodes_.add(1);
    if (node.is(ops::kConstant)) {
      folded_bytes_->add(node.get(attr::kValue).byte_size());
    }
  }

  // A bare number becomes a scalar with the element type of the last operand that is a value.
  Values operands(Builder& builder) {
    Values values;
    std::vector<std::pair<std::size_t, std::string_view>> numerals;
    DType dtype = DType::kF32;
    bool more = scanner_->peek() == '%' || scanner_->next_is("none") || scanner_->next_is_number();
    for (; more; more = scanner_->accept(",")) {
      Value* value = nullptr;
      if (scanner_->next_is_number()) {
        numerals.emplace_back(values.size(), scanner_->numeral());
      } else if (!scanner_->accept("none")) {
        value = use();
        dtype = value->dtype() == DType::kBool ? dtype : value->dtype();
      }
      values.push_back(value);
    }
    for (const auto& [index, numeral] : numerals) {
      values[index] = ops::scalar(builder, dtype, text::to_number<double>(numeral));
    }
    return values;
  }

  Attributes attributes(const Op& op) {
    if (text::has_bare_attribute(op)) {
      const AttributeInfo* key = op.attributes.front().key;
      return {{.key = key, .value = literals_.attribute(*key)}};
    }
    Attributes parsed;
    if (scanner_->accept("{")) {
      scanner_->list("}", [&] {
        const AttributeInfo& key = text::read_key(*scanner_, op);
        require(find(parsed, key) == nullptr, "{} is given twice", key.name);
        scanner_->expect("=");
        parsed.push_back({.key = &key, .value = literals_.attribute(key)});
      });
    }
    return parsed;
  }

  Regions regions(Graph& parent) {
    Regions parsed;
    while (scanner_->accept("region")) {
      require(std::ssize(scopes_) <= kMaxRegionDepth,
              "regions nest too deeply; the limit is {} levels", kMaxRegionDepth);
      Graph& region = *parsed.emplace_back(std::make_unique<Graph>(&parent));
      scopes_.emplace_back();
      arguments(region);
      body(region);
      scopes_.pop_back();
    }
    return parsed;
  }

  Origin origin() {
    Origin names;
    for (bool more = scanner_->accept("from"); more; more = scanner_->accept(",")) {
      names.merge(Origin(scanner_->string()));
    }
    return names;
  }

  text::Scanner* scanner_;
  text::LiteralParser literals_;
  limits::Tally* folded_bytes_;
  limits::Tally nodes_{limits::kNodes};
  std::vector<std::unordered_map<std::string, Value*>> scopes_;
};

}  // namespace

Module parse(std::string_view text, const ParseOptions& options) {
  // What the text spells out, or the file stores, is not computed. At its densest, the text has two
  // characters for an element of eight bytes.
  limits::Tally folded_bytes(limits::kFoldedBytes);
  folded_bytes.add(-4 * std::ssize(text));
  ParseOptions counting = options;
  if (options.load_weight) {
    counting.load_weight = [&](std::int64_t index, DType dtype, const Extents& shape) {
      Constant weight = options.load_weight(index, dtype, shape);
      folded_bytes.add(-weight.byte_size());
      return weight;
    };
  }
  text::Scanner scanner(text);
  return scanner.locating(options.file_name, options.first_line,
                          [&] { return Parser(scanner, counting, folded_bytes).module(); });
}

bool looks_like_ir_text(std::string_view text) {
  text::Scanner scanner(text);
  return scanner.next_is("mxir") || scanner.next_is("symbol") || scanner.next_is("graph");
}

}  // namespace mxc
