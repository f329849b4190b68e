#include "tools/cli/options.h"

#include <charconv>
#include <cmath>
#include <memory>
#include <string>

#include "compiler/data/names.h"
#include "passes/pipeline.h"
#include "runtime/session.h"

namespace mxc::cli {
namespace {

// Whether all of `text` is one number.
template <typename T>
bool parse_number(std::string_view text, T& value) {
  const char* end = std::to_address(text.end());
  const std::from_chars_result result = std::from_chars(std::to_address(text.begin()), end, value);
  return result.ec == std::errc() && result.ptr == end;
}

void add_dim(std::string_view text, SymbolRanges& dims) {
  const std::size_t equals = text.rfind('=');
  require(equals != std::string_view::npos && equals > 0, "expected NAME=N or NAME=MIN:MAX, not {}",
          quote(text));
  const std::string_view sizes = text.substr(equals + 1);
  const std::size_t colon = sizes.find(':');
  constexpr int kLargest = static_cast<int>(kAnySize.high);
  const int low = parse_integer(sizes.substr(0, colon), 0, kLargest);
  const int high =
      colon == std::string_view::npos ? low : parse_integer(sizes.substr(colon + 1), low, kLargest);
  const std::string_view name = text.substr(0, equals);
  require(dims.emplace(name, Interval{.low = low, .high = high}).second, "{} is given twice",
          quote(name));
}

void add_replacement(std::string_view text, CompileOptions& options) {
  const std::size_t equals = text.find('=');
  require(equals != std::string_view::npos && equals > 0 && equals + 1 < text.size(),
          "expected PATH=NEW.pt2, not {}", quote(text));
  const std::string_view path = text.substr(0, equals);
  require(options.replacements.emplace(path, text.substr(equals + 1)).second, "{} is given twice",
          quote(path));
}

// The place of `text` among the choices.
std::size_t index_in(std::span<const std::string_view> choices, const std::string& text) {
  const auto found = std::ranges::find(choices, text);
  require(found != choices.end(), "expected one of {}, not {}",
          quote_all(std::vector<std::string>(choices.begin(), choices.end())), quote(text));
  return found - choices.begin();
}

void add_lowering_options(Arguments& arguments, LoweringOptions& options) {
  arguments.path({.names = "--calibrate",
                  .value = "DATA.npz",
                  .help = "Real inputs, with samples along the first axis: for static INT8 scales, "
                          "INT8 convolutions, FP16 ranges and --max-error"},
                 options.calibration);
  arguments.option({.names = "--max-error",
                    .value = "X",
                    .help = "Keep the fewest layers in float that hold the error within X"},
                   [&](const std::string& text) { options.max_error = parse_tolerance(text); });
  arguments.option(
      {.names = "--metric",
       .value = "max-abs|rel-l2|cosine|top1",
       .help = "What --max-error bounds; default rel-l2. For the last two, 1 - agreement"},
      [&](const std::string& text) {
        options.metric = static_cast<Metric>(index_in(kMetricNames, text));
      });
  arguments.option({.names = "--keep-float",
                    .value = "NAME",
                    .help = "Keep the source nodes of this name or glob in fp32; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { options.kept_nodes.push_back(text); });
  arguments.flag("--quantize-embeddings", "With int8, quantise embedding tables too",
                 [&] { options.embeddings = true; });
  arguments.option({.names = "--scales",
                    .value = "static|per-token",
                    .help = "Of INT8 activations; default static with --calibrate"},
                   [&](const std::string& text) {
                     options.scales = static_cast<ActivationScales>(index_in(kScalesNames, text));
                   });
}

}  // namespace

void add_model(Arguments& arguments, std::filesystem::path& model) {
  arguments.path({.names = "MODEL",
                  .help = "An .onnx, .pt2, .mxir or .mxc file, recognised by content",
                  .required = true},
                 model);
}

void add_compile_options(Arguments& arguments, CompileOptions& options) {
  arguments.option({.names = "-O",
                    .value = "0|1|2|3",
                    .help = "0 translates, 1 simplifies, 2 fuses (the default), 3 also trims work"},
                   [&](const std::string& text) {
                     options.level = parse_integer(text, 0, kMaxOptimizationLevel);
                   });
  add_pass_options(arguments, options);
  arguments.flag("--unused-padding",
                 "Give zeros at the padded positions of outputs, and skip them; implies -O3",
                 [&] { options.unused_padding = true; });
  add_target(arguments, options);
  arguments.flag("--tf32", "On cuda, let fp32 products round their operands to TF32",
                 [&] { options.tf32 = true; });
  arguments.option(
      {.names = "--precision", .value = "fp32|fp16|bf16|int8", .help = "Default: the model's own"},
      [&](const std::string& text) {
        options.precision = kPrecisionNames.at(index_in(kPrecisionNames, text));
      });
  add_lowering_options(arguments, options.lowering);
  arguments.option({.names = "--dim",
                    .value = "NAME=N|NAME=MIN:MAX",
                    .help = "Fix a named dimension, or narrow its range; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { add_dim(text, options.dims); });
  arguments.option(
      {.names = "--keep-input",
       .value = "NAME",
       .help = "Keep an ONNX input that has a default value as an input; may be repeated",
       .repeats = true},
      [&](const std::string& text) { options.kept_inputs.push_back(text); });
  arguments.option({.names = "--replace",
                    .value = "PATH=NEW.pt2",
                    .help = "Put a program in place of a .pt2's submodule; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { add_replacement(text, options); });
  arguments.flag("--check-weights",
                 "Compare an .mxc's weights with their checksums, as compile and verify always do",
                 [&] { options.check_weights = true; });
}

void add_pass_options(Arguments& arguments, CompileOptions& options) {
  arguments.option({.names = "--disable-pass",
                    .value = "NAME",
                    .help = "Leave out one of the level's passes; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { options.disabled_passes.push_back(text); });
  arguments.option({.names = "--print-after",
                    .value = "NAME",
                    .help = "Print the IR that this pass leaves; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { options.printed_passes.push_back(text); });
  arguments.flag("--time-passes", "Print the time of each pass on standard error",
                 [&] { options.time_passes = true; });
  add_extensions(arguments, options);
}

void add_extensions(Arguments& arguments, CompileOptions& options) {
  arguments.option({.names = "--rules",
                    .value = "FILE.mxrules",
                    .help = "Also apply these rewrite rules; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { options.rule_files.emplace_back(text); });
  arguments.option({.names = "--plugin",
                    .value = "LIB.so",
                    .help = "Load a plug-in's kernels, ops and passes; may be repeated",
                    .repeats = true},
                   [&](const std::string& text) { options.plugins.emplace_back(text); });
}

void add_target(Arguments& arguments, CompileOptions& options) {
  arguments.option({.names = "--target",
                    .value = "cpu|cuda",
                    .help = "The back end; default an .mxc's own, or else cpu"},
                   [&](const std::string& text) {
                     options.target = static_cast<Processor>(index_in(kProcessorNames, text));
                   });
}

void add_json(Arguments& arguments, bool& json) {
  arguments.flag("--json", "Print the result as one JSON object", [&] { json = true; });
}

void add_timing_inputs(Arguments& arguments, std::filesystem::path& inputs) {
  arguments.path({.names = "--inputs",
                  .value = "IN.npz",
                  .help = "Default: generated, with a batch of 1 and 128 for other dimensions, "
                          "unless --dim gives sizes"},
                 inputs);
}

void add_threads(Arguments& arguments, int& threads) {
  arguments.option(
      {.names = "--threads", .value = "N", .help = "Default: the CPUs that the process may use"},
      [&](const std::string& text) { threads = parse_integer(text, 1, kMaxThreads); });
}

void add_engine_options(Arguments& arguments, EngineOptions& options) {
  add_threads(arguments, options.threads);
  arguments.flag("--interpret", "Run on the reference interpreter, in place of the back end",
                 [&] { options.interpret = true; });
}

int parse_integer(std::string_view text, int low, int high) {
  int value = 0;
  require(parse_number(text, value) && low <= value && value <= high,
          "expected a whole number from {} to {}, not {}", low, high, quote(text));
  return value;
}

double parse_tolerance(const std::string& text) {
  double value = 0;
  require(parse_number(text, value) && std::isfinite(value) && value >= 0,
          "expected a number that is not negative, not {}", quote(text));
  return value;
}

}  // namespace mxc::cli
