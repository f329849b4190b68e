#include "compiler/jobs/check_rules.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <functional>
#include <map>
#include <system_error>
#include <utility>

#include "compiler/blame/lit_test.h"
#include "compiler/data/names.h"
#include "compiler/engine.h"
#include "compiler/extensions.h"
#include "compiler/rule_check/counter_example.h"
#include "compiler/rule_check/shrinking.h"
#include "ir/support/mapped_file.h"
#include "ir/text/printer.h"
#include "passes/pipeline.h"
#include "passes/rules/definition.h"
#include "runtime/file/output_file.h"

namespace mxc {
namespace {

namespace fs = std::filesystem;
using Entry = CheckRulesReport::Entry;
using Status = CheckRulesReport::Status;

// The rules of one name, which are one rule to the user.
struct Family {
  const Pass* pass = nullptr;
  Rules variants;
};

// Built-in passes share rules, which are listed under the first.
std::vector<Family> find_families(const PassSet& passes, bool added) {
  std::vector<Family> families;
  for (const Pass& pass : passes.all()) {
    for (const Rule& rule : pass.added == added && pass.rules ? pass.rules() : Rules()) {
      const auto known = std::ranges::find_if(families, [&](const Family& family) {
        return family.variants.front().name == rule.name && (!added || family.pass == &pass);
      });
      if (known == families.end()) {
        families.push_back({.pass = &pass, .variants = {rule}});
      } else if (known->pass == &pass) {
        known->variants.push_back(rule);
      }
    }
  }
  return families;
}

bool is_plain(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_';
}

// As a word of a RUN line. A path inside the test's own tree moves with it.
std::string run_word(const fs::path& file, const fs::path& folder) {
  std::string word = "\"%S/";
  for (const char c : fs::proximate(file, folder).string()) {
    if (c == '"' || c == '\\' || c == '$' || c == '`' || c == '%') {
      word += c == '%' ? '%' : '\\';
    }
    word += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? '?' : c;
  }
  return word + '"';
}

constexpr std::string_view kTitle =
    "A counter-example from `mxc check-rules`. This test fails while the rule is wrong.";

// A model may have a rule's name, and lie in the folder. An earlier counter-example is replaced.
bool is_another_file(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) &&
         MappedFile::open(path)->text().find(kTitle) == std::string_view::npos;
}

class Checker {
 public:
  Checker(const CheckRulesJob& job, EngineOptions engine)
      : job_(&job), engine_(std::move(engine)) {}

  Entry check(const Family& family) {
    const bool added = family.pass->added;
    const int instances =
        job_->instances.value_or(added ? kInstancesOfAddedRule : kInstancesOfBuiltInRule);
    Entry entry{.rule = family.variants.front().name, .pass = family.pass->name};
    for (const Rule& rule : family.variants) {
      const auto& definition = rule.pattern.form().definition;
      entry.keeps_body = definition != nullptr && !definition->replacement;
      const rule_check::Subject subject(rule, !added, engine_);
      rule_check::Survey found = rule_check::survey(subject, instances, job_->seed, deadline());
      add(found, entry);
      if (found.failure) {
        entry.status = Status::kUnsound;
        entry.counter_example =
            record(rule, shrink(subject, *std::move(found.failure), deadline()));
        break;
      }
    }
    return entry;
  }

 private:
  rule_check::Deadline deadline() const {
    return std::chrono::steady_clock::now() + std::chrono::seconds(job_->seconds);
  }

  static void add(const rule_check::Survey& found, Entry& entry) {
    entry.tried += found.tried;
    entry.fired += found.fired;
    entry.compared += found.compared;
    entry.out_of_range += found.out_of_range;
    entry.kernel_runs += found.kernel_runs;
    entry.types.insert(found.types.begin(), found.types.end());
    entry.shapes.insert(found.shapes.begin(), found.shapes.end());
    entry.out_of_time |= found.out_of_time;
    if (found.compared == 0 && !found.failure) {
      entry.status = Status::kUnchecked;
      entry.refusal =
          found.fired > 0 ? "it fired, but no result had elements to compare" : found.refusal;
    } else if (found.kernel_declined && found.kernel_runs == 0) {
      entry.status = Status::kUnchecked;
      entry.refusal = "the plug-in's kernel declined every instance";
    }
  }

  CheckRulesReport::CounterExample record(const Rule& rule, const rule_check::Failure& failure) {
    const Module& source = failure.instance.source;
    const rule_check::Verdict& verdict = failure.run.verdict;
    CheckRulesReport::CounterExample example{
        .difference = verdict.difference,
        .before = to_text(source, without_weights()),
        .after = to_text(failure.instance.rewritten, without_weights()),
        .expected = rule_check::tensor_text(verdict.before.front()),
        .actual = verdict.after.empty() ? "" : rule_check::tensor_text(verdict.after.front()),
        .test = unused_path(rule.name)};
    for (std::size_t index = 0; index < source.input_names.size(); ++index) {
      example.inputs.emplace_back(source.input_names[index],
                                  rule_check::tensor_text(failure.run.inputs[index]));
    }
    std::error_code error;
    fs::create_directories(job_->folder, error);
    if (error) {
      fail_to_write(job_->folder, error.value());
    }
    OutputFile file(example.test, OutputFile::Place::kInFolder);
    file.write(
        lit_test(fmt::format("{}--rule={} --check", extension_options(rule), safe_name(rule.name)),
                 kTitle, to_text(rule_check::with_inputs(source, failure.run.inputs))));
    file.commit();
    return example;
  }

  // Of the rule files only the rule's own, since another may use its name.
  std::string extension_options(const Rule& rule) const {
    std::string text;
    for (const fs::path& plugin : job_->options.plugins) {
      text += "--plugin " + run_word(plugin, job_->folder) + " ";
    }
    const auto& definition = rule.pattern.form().definition;
    for (const fs::path& file : job_->options.rule_files) {
      if (definition != nullptr && definition->file_name == file.string()) {
        text += "--rules " + run_word(file, job_->folder) + " ";
      }
    }
    return text;
  }

  static std::string safe_name(std::string name) {
    std::ranges::replace_if(name, std::not_fn(is_plain), '?');
    return name;
  }

  fs::path unused_path(const std::string& rule) {
    constexpr std::size_t kLongestStem = 100;
    std::string stem = safe_name(rule).substr(0, kLongestStem);
    std::ranges::replace(stem, '?', '_');
    while (true) {
      const int uses = ++stems_[stem];
      fs::path path =
          job_->folder / (uses == 1 ? stem + ".mxir" : fmt::format("{}.{}.mxir", stem, uses));
      if (!is_another_file(path)) {
        return path;
      }
    }
  }

  const CheckRulesJob* job_;
  EngineOptions engine_;
  std::map<std::string, int> stems_;
};

}  // namespace

bool CheckRulesReport::passed() const {
  return std::ranges::all_of(rules,
                             [](const Entry& entry) { return entry.status == Status::kPassed; });
}

CheckRulesReport check_rules(const CheckRulesJob& job, const Observer& observer) {
  const std::shared_ptr<const PassSet> passes = load_extensions(job.options);
  const bool added = !job.options.rule_files.empty() || !job.options.plugins.empty();
  std::vector<Family> families = find_families(*passes, added);
  const auto name_of = [](const Family& family) { return family.variants.front().name; };
  for (const std::string& name : job.only) {
    require(std::ranges::count(families, name, name_of) > 0, "--rule: there is no rule {}",
            quote(name));
  }
  std::erase_if(families, [&](const Family& family) {
    return !job.only.empty() && !contains(job.only, name_of(family));
  });
  require(!families.empty(), "there are no rules to check");

  CheckRulesReport report{.seed = job.seed};
  Checker checker(job, open_target(choose_target({}, job.options), {.threads = 1}, observer));
  for (const Family& family : families) {
    std::string subject = fmt::format("the rule {}", quote(name_of(family)));
    observer.stage("checking " + subject);
    report.rules.push_back(
        with_context([&] { return subject; }, [&] { return checker.check(family); }));
  }
  for (const Pass& pass : passes->all()) {
    if (job.only.empty() && pass.added == added && !pass.rules) {
      report.passes_without_rules.push_back(pass.name);
    }
  }
  return report;
}

}  // namespace mxc
