#include "test/fuzz/harness.h"

#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "ir/ops/loops.h"
#include "ir/support/random.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"

namespace mxc::fuzz {
namespace {

// A text of a few bytes can stand for a constant of any size, and that is no fault.
constexpr std::int64_t kMostLoadedElements = 1 << 14;

std::string text_of(const Module& module, std::vector<Constant>& weights) {
  const auto store_weight = [&](const Constant& weight) {
    weights.push_back(weight);
    return std::ssize(weights) - 1;
  };
  return to_text(module, {.store_weight = store_weight});
}

void check_module(const Module& module) {
  with_context([] { return "an accepted module does not verify"; }, [&] { verify(module); });
  std::vector<Constant> weights;
  const std::string text = text_of(module, weights);
  const auto load_weight = [&](std::int64_t index, DType, const Extents&) {
    return weights.at(index);
  };
  const Module again = with_context([] { return "an accepted module does not read back"; },
                                    [&] { return parse(text, {.load_weight = load_weight}); });
  for (const Constant& weight : std::exchange(weights, {})) {
    if (weight.size() <= kMostLoadedElements) {
      succeeds([&] { weight.load(); });
    }
  }
  const std::string second = text_of(again, weights);
  invariant(second == text, "an accepted module reads back as another:\n{}{}", text, second);
}

// An empty tensor counts as if each of its axes had an element, since loops still go over the
// others.
bool fits(const Value& value, const Bindings& bindings, std::int64_t room) {
  for (const Dim& dim : value.shape()) {
    room /= std::max<std::int64_t>(dim.evaluate(bindings), 1);
  }
  return room > 0;
}

// A size that a `bind` gives is not known yet. It is taken to be 1.
void add_bound_symbols(const Value& value, Bindings& bindings) {
  SymbolRanges symbols;
  for (const Dim& dim : value.shape()) {
    dim.collect_symbols(symbols);
  }
  for (const auto& [name, range] : symbols) {
    bindings.emplace(name, std::clamp<std::int64_t>(1, range.low, range.high));
  }
}

bool fits(const Graph& graph, Bindings& bindings, std::int64_t room) {
  const auto value_fits = [&](const Value* value) {
    add_bound_symbols(*value, bindings);
    return fits(*value, bindings, room);
  };
  bool all_fit = std::ranges::all_of(graph.arguments(), value_fits);
  for (const Node& node : graph) {
    all_fit = all_fit && std::ranges::all_of(node.results(), value_fits);
    const std::int64_t turns = node.is(ops::kFor) ? node.get(attr::kSize).evaluate(bindings) : 1;
    for (const std::unique_ptr<Graph>& region : node.regions()) {
      all_fit = all_fit && fits(*region, bindings, room / std::max<std::int64_t>(turns, 1));
    }
  }
  return all_fit;
}

// Floats are in [-2, 2); the rest are 0 or 1, which suits masks and most indices.
Tensor input_for(const Value& argument, const Bindings& bindings, Random& random) {
  const Extents shape = evaluate(argument.shape(), bindings);
  std::vector<double> values(element_count(shape));
  std::ranges::generate(values, [&] {
    return is_float(argument.dtype()) ? random.real(-2, 2)
                                      : static_cast<double>(random.integer(0, 1));
  });
  return Tensor::from(argument.dtype(), shape, values);
}

[[noreturn]] void report_timeout(int /*signal*/) {
  constexpr std::string_view kMessage = "finding: timeout\n";
  std::ignore = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

void set_timer(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Harness::Harness(const Format& format)
    : format_(&format), file_(directory_ / fmt::format("input.{}", format.name)) {
  constexpr std::size_t kDataSize = 256;
  directory_.write(kDataFileName, std::string(kDataSize, '\1'));
}

bool Harness::check(std::string_view contents) const {
  // A file system may flush a file that is written over, but not a new one.
  std::filesystem::remove(file_);
  directory_.write(file_.filename(), contents);
  std::optional<Module> module;
  const bool is_accepted = succeeds([&] { module = format_->read(file_); });
  if (module) {
    check_module(*module);
  }
  return is_accepted;
}

bool succeeds(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInput && error.kind() != ErrorKind::kResource) {
      throw;
    }
    const auto is_control = [](unsigned char letter) { return letter < ' ' && letter != '\n'; };
    if (std::ranges::any_of(std::string_view(error.what()), is_control)) {
      throw Error(ErrorKind::kInternal, "a message is not escaped: " + quote(error.what()),
                  error.where());
    }
    return false;
  }
}

bool reports_finding(const std::function<void()>& action) {
  try {
    action();
    return false;
  } catch (const Error& error) {
    fmt::print(stderr, "finding: {}:{}: {}\n", error.where().file_name(), error.where().line(),
               error.what());
  } catch (const std::exception& error) {
    fmt::print(stderr, "finding: {}\n", error.what());
  }
  return true;
}

TimeLimit::TimeLimit() {
  constexpr int kSeconds = 10;
  std::signal(SIGPROF, report_timeout);
  set_timer(kSeconds);
}

TimeLimit::~TimeLimit() { set_timer(0); }

std::optional<Tensors> small_inputs(const Module& module, std::int64_t size,
                                    std::int64_t most_elements) {
  Bindings bindings;
  for (const auto& [name, range] : module.symbols()) {
    bindings[name] = std::clamp(size, range.low, range.high);
  }
  if (!fits(*module.graph, bindings, most_elements)) {
    return std::nullopt;
  }
  Random random(size);
  Tensors inputs;
  for (const Value* argument : module.graph->arguments()) {
    inputs.push_back(input_for(*argument, bindings, random));
  }
  return inputs;
}

}  // namespace mxc::fuzz
