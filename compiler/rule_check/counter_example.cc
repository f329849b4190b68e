#include "compiler/rule_check/counter_example.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "compiler/rule_check/subject.h"
#include "ir/ops/source.h"
#include "ir/text/literal_parser.h"

namespace mxc::rule_check {
namespace {

constexpr std::string_view kInputPrefix = "check.";

std::string key_of(const std::string& input) { return std::string(kInputPrefix) + input; }

Tensor read_input(const Module& module, const std::string& name) {
  const auto found = module.metadata.find(key_of(name));
  require(found != module.metadata.end(), "it is missing");
  text::Scanner scanner(found->second);
  const ParseOptions options;
  const Attribute value = text::LiteralParser(scanner, options).attribute(attr::kValue);
  require(scanner.at_end(), "it has more than one tensor");
  return attr::kValue.read(value).load();
}

}  // namespace

std::string tensor_text(const Tensor& tensor) {
  std::vector<std::string> elements;
  elements.reserve(tensor.size());
  for (std::int64_t offset = 0; offset < tensor.size(); ++offset) {
    elements.push_back(element_text(tensor, offset));
  }
  return fmt::format("{} [{}]", tensor.type(), fmt::join(elements, ", "));
}

Module with_inputs(const Module& source, std::span<const Tensor> inputs) {
  Module module = clone(source);
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    module.metadata[key_of(module.input_names[index])] = tensor_text(inputs[index]);
  }
  module.metadata["check"] = "rule";
  return module;
}

bool has_inputs(const Module& module) {
  const auto found = module.metadata.find("check");
  return found != module.metadata.end() && found->second == "rule";
}

void check_on_own_inputs(const Module& source, const Module& rewritten) {
  Tensors inputs;
  for (const std::string& name : source.input_names) {
    inputs.push_back(
        with_context([&] { return fmt::format("the metadata {}", quote(key_of(name))); },
                     [&] { return read_input(source, name); }));
  }
  const EngineOptions cpu;
  const Run run = run_both(source, rewritten, std::move(inputs), &cpu);
  if (run.fails()) {
    fail(ErrorKind::kCheck, "the rewrite changes the result: {}", run.verdict.difference);
  }
  if (run.verdict.before.empty()) {
    fail(ErrorKind::kCheck, "the rewrite cannot be checked: the graph refuses its own inputs");
  }
}

Pass single_rewrite(const PassSet& passes, std::string_view rule) {
  Pass single{.name = std::string(rule)};
  Rules named;
  for (const bool added : {true, false}) {
    for (const Pass& pass : passes.all()) {
      if (pass.added == added && pass.rules && named.empty()) {
        std::ranges::copy_if(pass.rules(), std::back_inserter(named),
                             [&](const Rule& candidate) { return candidate.name == rule; });
        single.added = added;
      }
    }
  }
  require(!named.empty(), "there is no rule {}; `mxc check-rules` lists the built-in ones",
          quote(rule));
  single.run = [named](Module& module, RewriteLog& log) {
    rewrite_once(*module.graph, named, log);
  };
  return single;
}

}  // namespace mxc::rule_check
