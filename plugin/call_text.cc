// Reads the pieces of the IR's text that a plug-in gives to its call.
#include "ir/support/names.h"
#include "ir/text/literal_parser.h"
#include "ir/text/syntax.h"
#include "plugin/call.h"

namespace mxc::host {
namespace {

// `read(scanner, parser)` must take all of the text.
template <typename Read>
auto parse(std::string_view text, const SymbolRanges& symbols, const Read& read) {
  std::string declared;
  for (const auto& [name, range] : symbols) {
    declared += fmt::format("{} in [{}, {}]\n", spell_name(name), range.low, range.high);
  }
  declared += text;
  text::Scanner scanner(declared);
  const ParseOptions options;
  text::LiteralParser parser(scanner, options);
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    parser.declare_symbol();
  }
  return with_context([&] { return "in " + quote(text); },
                      [&] {
                        auto parsed = read(scanner, parser);
                        if (!scanner.at_end()) {
                          scanner.fail_expected("the end");
                        }
                        return parsed;
                      });
}

void require_known(const Dim& dim, const SymbolRanges& symbols) {
  SymbolRanges mentioned;
  dim.collect_symbols(mentioned);
  for (const auto& [name, range] : mentioned) {
    require(symbols.contains(name), "no value has the dimension {}", quote(name));
  }
}

}  // namespace

Condition Call::parse_condition(std::string_view text) const {
  return parse(text, symbols_, [&](text::Scanner& /*scanner*/, text::LiteralParser& parser) {
    const Condition condition = parser.condition();
    require_known(condition.left, symbols_);
    require_known(condition.right, symbols_);
    return condition;
  });
}

Shape Call::parse_shape(std::string_view text) const {
  return parse(text, symbols_, [&](text::Scanner& scanner, text::LiteralParser& parser) {
    Shape shape;
    scanner.expect("[");
    scanner.list("]", [&] { require_known(shape.emplace_back(parser.dim()), symbols_); });
    return shape;
  });
}

Attributes Call::parse_attributes(const Op& op, std::string_view text) const {
  return parse(text, symbols_, [&](text::Scanner& scanner, text::LiteralParser& parser) {
    Attributes attributes;
    for (bool more = !scanner.at_end(); more; more = scanner.accept(",")) {
      const AttributeInfo& key = text::read_key(scanner, op);
      require(find(attributes, key) == nullptr, "{} is given twice", key.name);
      scanner.expect("=");
      attributes.push_back({.key = &key, .value = parser.attribute(key)});
      for (const Dim& dim : dims_in(attributes.back().value)) {
        require_known(dim, symbols_);
      }
    }
    return attributes;
  });
}

}  // namespace mxc::host
