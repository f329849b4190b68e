#include "passes/rules/rule_file.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <utility>

#include "ir/ops/control.h"
#include "ir/support/mapped_file.h"
#include "ir/support/names.h"
#include "passes/pipeline.h"
#include "passes/rewrite/driver.h"
#include "passes/rules/counted_name.h"
#include "passes/rules/limits.h"
#include "passes/rules/lowering.h"
#include "passes/rules/parser.h"
#include "passes/simplify/rules.h"
#include "passes/simplify/simplify.h"

namespace mxc {

// The build defines it: each file's name and text.
std::span<const std::pair<std::string_view, std::string_view>> builtin_rule_files();

namespace {

using mxrules::Definition;

// What runs before it is the graph that `mxc suggest` shows.
constexpr std::string_view kDefaultPlace = "fuse-elementwise";

const Op& fusion_op_of(const Definition& rule, const RuleFileOptions& options,
                       text::Scanner& scanner) {
  const Op& op =
      options.fusion_ops && !rule.replacement ? options.fusion_ops(rule.name) : ops::kFused;
  for (const mxrules::Statement& parameter : rule.parameters) {
    scanner.set_mark(parameter.place);
    require(&op == &ops::kFused || parameter.is_certain,
            "the kernel of {} takes every parameter, but a match may lack {}", op.name,
            parameter.name);
  }
  return op;
}

Rules read_rules(text::Scanner& scanner, const RuleFileOptions& options) {
  Rules rules;
  for (Definition& rule : mxrules::parse_definitions(scanner, options.file_name)) {
    scanner.set_mark(rule.place);
    const Op& op = fusion_op_of(rule, options, scanner);
    rules.push_back(mxrules::lower(std::move(rule), op));
  }
  return rules;
}

// Counts and reports go by a rule's name. That of a built-in rule is allowed, so that no file stops
// loading when a release adds one.
void require_new_names(const PassSet& passes, const Rules& rules, text::Scanner& scanner) {
  for (const Pass& pass : passes.all()) {
    for (const Rule& other : (pass.added && pass.rules) ? pass.rules() : Rules()) {
      const auto twin = std::ranges::find(rules, other.name, &Rule::name);
      if (twin != rules.end()) {
        scanner.set_mark(twin->pattern.form().definition->place);
        fail("there is already a rule {}, in the pass {}", other.name, pass.name);
      }
    }
  }
}

// It has only what --pass can spell, and is not taken.
std::string pass_name(const PassSet& passes, const std::string& file_name, std::string_view place) {
  std::string stem = std::filesystem::path(file_name).stem().string();
  std::ranges::replace_if(stem, std::not_fn(continues_word), '-');
  const std::string suffix = place == kDefaultPlace ? "" : fmt::format("-before-{}", place);
  std::string name = fmt::format("rules-{}{}", stem, suffix);
  for (int copy = 2; std::ranges::count(passes.all(), name, &Pass::name) > 0; ++copy) {
    name = fmt::format("rules-{}-{}{}", stem, copy, suffix);
  }
  return name;
}

// A replacement may compute with weights, and that is folded. No other built-in rule runs here: one
// could undo the user's.
void run_rules(Graph& graph, std::string_view pass, const Rules& rules, RewriteLog& log) {
  const auto replaces = [](const Rule& rule) {
    return rule.pattern.form().definition->replacement.has_value();
  };
  RewriteLog own{.gate = log.gate};
  apply_rules(graph, rules, own);
  for (const auto& [rule, times] : own.fired) {
    log.fired[counted_name(pass, rule)] += times;
  }
  log.refusals.merge(own.refusals);
  if (!own.fired.empty() && std::ranges::any_of(rules, replaces)) {
    apply_rules(graph, join({shape_folding_rules(), constant_folding_rules()}), log);
    eliminate_common_subexpressions(graph, log);
  }
}

void add_pass(PassSet& passes, const std::string& file_name, std::string_view place,
              const Rules& rules) {
  const std::string name = pass_name(passes, file_name, place);
  const auto run = [name, rules](Module& module, RewriteLog& log) {
    run_rules(*module.graph, name, rules, log);
  };
  passes.insert({.name = name,
                 .summary = fmt::format("Apply the rules of {}", quote(file_name)),
                 .run = run,
                 .rules = [rules] { return rules; }},
                place);
}

std::map<std::string_view, Rules> parse_builtin_files() {
  std::map<std::string_view, Rules> files;
  for (const auto& [name, text] : builtin_rule_files()) {
    files.emplace(name, parse_rules(text, {.file_name = std::string(name)}));
  }
  return files;
}

}  // namespace

Rules parse_rules(std::string_view text, const RuleFileOptions& options) {
  text::Scanner scanner(text);
  return scanner.locating(options.file_name, 1, [&] {
    limits::kRuleFileBytes.check(text.size());
    return read_rules(scanner, options);
  });
}

void add_rule_passes(PassSet& passes, std::string_view text, const RuleFileOptions& options) {
  const Rules rules = parse_rules(text, options);
  std::map<std::string_view, Rules> by_place;
  for (const Rule& rule : rules) {
    const std::string& before = rule.pattern.form().definition->before;
    by_place[before.empty() ? kDefaultPlace : before].push_back(rule);
  }
  text::Scanner scanner(text);
  scanner.locating(options.file_name, 1, [&] {
    require_new_names(passes, rules, scanner);
    for (const auto& [place, group] : by_place) {
      scanner.set_mark(group.front().pattern.form().definition->before_place);
      add_pass(passes, options.file_name, place, group);
    }
  });
}

std::string read_rule_file(const std::string& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  with_context([&] { return quote(path); },
               [&] { limits::kRuleFileBytes.check(file->text().size()); });
  return std::string(file->text());
}

const Rules& builtin_rules(std::string_view file_name) {
  static const std::map<std::string_view, Rules> files = parse_builtin_files();
  return files.at(file_name);
}

}  // namespace mxc
