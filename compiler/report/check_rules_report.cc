#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/jobs/check_rules.h"
#include "compiler/report/json_parts.h"
#include "compiler/report/table.h"

namespace mxc {
namespace {

using Entry = CheckRulesReport::Entry;
using Status = CheckRulesReport::Status;
using CounterExample = CheckRulesReport::CounterExample;

std::string_view status_name(Status status) {
  constexpr auto kNames = std::to_array<std::string_view>({"passed", "unchecked", "unsound"});
  return kNames.at(static_cast<std::size_t>(status));
}

// With one word for a whole family.
std::string types_text(const std::set<DType>& types) {
  constexpr std::ptrdiff_t kIntegers = 8;
  constexpr std::ptrdiff_t kFloats = 4;
  const bool has_integers = std::ranges::count_if(types, is_integer) == kIntegers;
  const bool has_floats = std::ranges::count_if(types, is_float) == kFloats;
  if (has_integers && has_floats && types.contains(DType::kBool)) {
    return "all";
  }
  std::vector<std::string_view> words;
  for (const DType dtype : types) {
    std::string_view word = format_as(dtype);
    word = has_integers && is_integer(dtype) ? "integers" : word;
    word = has_floats && is_float(dtype) ? "floats" : word;
    if (words.empty() || words.back() != word) {
      words.push_back(word);
    }
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string indented(std::string_view graph) {
  std::string text;
  for (const auto part : std::views::split(graph, '\n')) {
    if (const std::string_view line(part.begin(), part.end());
        !line.empty() && !line.starts_with("mxir ")) {
      text += fmt::format("    {}\n", line);
    }
  }
  return text;
}

std::string abbreviated(const std::string& tensor) {
  constexpr std::size_t kLongest = 300;
  return tensor.size() <= kLongest ? tensor
                                   : tensor.substr(0, tensor.rfind(' ', kLongest)) + " ...]";
}

std::string counter_example_text(const Entry& entry, const CounterExample& example) {
  Table values("<<");
  for (const auto& [name, tensor] : example.inputs) {
    values.add({"  %" + name, abbreviated(tensor)});
  }
  values.add(
      {entry.keeps_body ? "  the body gives" : "  result before", abbreviated(example.expected)});
  if (!example.actual.empty()) {
    values.add({"  result after", abbreviated(example.actual)});
  }
  const std::string graphs = entry.keeps_body
                                 ? indented(example.before)
                                 : fmt::format("  before\n{}  after\n{}", indented(example.before),
                                               indented(example.after));
  return fmt::format("\n{} is unsound: {}\n{}{}  A lit test is in {}\n", quote(entry.rule),
                     example.difference, graphs, values.text(), quote(example.test.string()));
}

std::string notes(const Entry& entry) {
  std::vector<std::string> parts;
  if (entry.kernel_runs > 0) {
    parts.push_back(fmt::format("{} kernel runs", entry.kernel_runs));
  } else if (entry.keeps_body && entry.status == Status::kPassed) {
    parts.emplace_back("no replacement or kernel to get wrong");
  }
  if (entry.out_of_range > 0) {
    parts.push_back(fmt::format("{} out of range", entry.out_of_range));
  }
  if (entry.out_of_time) {
    parts.emplace_back("stopped at --time-limit");
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Json counter_example_json(const CounterExample& example) {
  Json inputs = Json::object();
  for (const auto& [name, tensor] : example.inputs) {
    inputs[name] = tensor;
  }
  return {{"difference", example.difference},
          {"before", example.before},
          {"after", example.after},
          {"inputs", inputs},
          {"expected", example.expected},
          {"actual", example.actual.empty() ? Json() : Json(example.actual)},
          {"test", example.test.string()}};
}

Json entry_json(const Entry& entry) {
  return {{"name", entry.rule},
          {"pass", entry.pass},
          {"status", status_name(entry.status)},
          {"keeps_body", entry.keeps_body},
          {"tried", entry.tried},
          {"fired", entry.fired},
          {"compared", entry.compared},
          {"out_of_range", entry.out_of_range},
          {"kernel_runs", entry.kernel_runs},
          {"types", array_of(entry.types, [](DType dtype) { return format_as(dtype); })},
          {"shapes", entry.shapes},
          {"out_of_time", entry.out_of_time},
          {"refusal", entry.status == Status::kUnchecked ? Json(entry.refusal) : Json()},
          {"counter_example",
           entry.counter_example ? counter_example_json(*entry.counter_example) : Json()}};
}

}  // namespace

std::string report_text(const CheckRulesReport& report) {
  constexpr std::size_t kShapeKinds = 7;
  Table table("<<><<<");
  table.add({"rule", "status", "fired", "types", "shapes", ""});
  std::string details;
  for (const Entry& entry : report.rules) {
    table.add({entry.rule, std::string(status_name(entry.status)), std::to_string(entry.fired),
               types_text(entry.types),
               entry.shapes.size() == kShapeKinds ? "all"
                                                  : fmt::format("{}", fmt::join(entry.shapes, " ")),
               notes(entry)});
    if (entry.counter_example) {
      details += counter_example_text(entry, *entry.counter_example);
    } else if (entry.status == Status::kUnchecked) {
      details += fmt::format("\n{} is unchecked after {} tries. The commonest obstacle: {}\n",
                             quote(entry.rule), entry.tried, entry.refusal);
    }
  }
  if (!report.passes_without_rules.empty()) {
    details +=
        fmt::format("\nNo pattern describes these passes, so they are not checked here: {}\n",
                    fmt::join(report.passes_without_rules, ", "));
  }
  const auto count = [&](Status status) {
    return std::ranges::count(report.rules, status, &Entry::status);
  };
  return fmt::format("{}{}\n{} passed, {} unsound, {} unchecked (seed {})\n", table.text(), details,
                     count(Status::kPassed), count(Status::kUnsound), count(Status::kUnchecked),
                     report.seed);
}

std::string report_json(const CheckRulesReport& report) {
  return dump({{"passed", report.passed()},
               {"seed", report.seed},
               {"rules", array_of(report.rules, entry_json)},
               {"passes_without_rules", report.passes_without_rules}});
}

}  // namespace mxc
