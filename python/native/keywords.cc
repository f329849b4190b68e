#include "python/native/keywords.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/data/names.h"
#include "passes/pipeline.h"
#include "runtime/session.h"

namespace mxc::python {
namespace {

namespace nb = nanobind;

class Keywords {
 public:
  explicit Keywords(const nb::dict& given) { unread_.update(given); }

  template <typename T>
  void read(const char* name, T& option) {
    const nb::object value = unread_.attr("pop")(name, nb::none());
    if (!value.is_none() && !nb::try_cast(value, option)) {
      throw nb::type_error(fmt::format("{} cannot be {}", name, nb::repr(value).c_str()).c_str());
    }
  }

  std::optional<int> integer(const char* name, int low, int high) {
    std::optional<int> value;
    read(name, value);
    require(!value || (low <= *value && *value <= high), "{} must be from {} to {}, not {}", name,
            low, high, value.value_or(0));
    return value;
  }

  std::optional<double> tolerance(const char* name) {
    std::optional<double> value;
    read(name, value);
    require(!value || (std::isfinite(*value) && *value >= 0),
            "{} must be finite and not negative, not {}", name, value.value_or(0));
    return value;
  }

  // The place of the value among the choices.
  template <typename Enum>
  std::optional<Enum> choice(const char* name, std::span<const std::string_view> choices) {
    std::optional<std::string> value;
    read(name, value);
    if (!value) {
      return std::nullopt;
    }
    const auto found = std::ranges::find(choices, *value);
    require(found != choices.end(), "{} must be one of {}, not {}", name,
            quote_all(std::vector<std::string>(choices.begin(), choices.end())), quote(*value));
    return static_cast<Enum>(found - choices.begin());
  }

  int threads() { return integer("threads", 1, kMaxThreads).value_or(0); }

  void refuse_others() const {
    if (const nb::list names = unread_.keys(); nb::len(names) > 0) {
      throw nb::type_error(
          fmt::format("unexpected keyword argument {}", nb::repr(names[0]).c_str()).c_str());
    }
  }

 private:
  nb::dict unread_;
};

SymbolRanges read_dims(Keywords& keywords) {
  using Range = std::pair<std::int64_t, std::int64_t>;
  std::map<std::string, std::variant<std::int64_t, Range>> given;
  keywords.read("dims", given);
  SymbolRanges dims;
  for (const auto& [name, sizes] : given) {
    const auto* size = std::get_if<std::int64_t>(&sizes);
    const auto [low, high] = size != nullptr ? Range(*size, *size) : std::get<Range>(sizes);
    require(kAnySize.contains(low) && kAnySize.contains(high) && low <= high,
            "dims: {} must be a size, or the least and the greatest, from 0 to {}", quote(name),
            kAnySize.high);
    dims.emplace(name, Interval{.low = low, .high = high});
  }
  return dims;
}

void read_lowering(Keywords& keywords, LoweringOptions& options) {
  keywords.read("calibration", options.calibration);
  options.max_error = keywords.tolerance("max_error");
  options.metric = keywords.choice<Metric>("metric", kMetricNames);
  keywords.read("keep_float", options.kept_nodes);
  keywords.read("quantize_embeddings", options.embeddings);
  options.scales = keywords.choice<ActivationScales>("scales", kScalesNames);
}

void read_options(Keywords& keywords, CompileOptions& options) {
  options.level = keywords.integer("level", 0, kMaxOptimizationLevel);
  keywords.read("disabled_passes", options.disabled_passes);
  keywords.read("rules", options.rule_files);
  keywords.read("plugins", options.plugins);
  options.target = keywords.choice<Processor>("target", kProcessorNames);
  keywords.read("tf32", options.tf32);
  keywords.read("unused_padding", options.unused_padding);
  if (const auto precision = keywords.choice<std::size_t>("precision", kPrecisionNames)) {
    options.precision = kPrecisionNames.at(*precision);
  }
  options.dims = read_dims(keywords);
  keywords.read("keep_inputs", options.kept_inputs);
  keywords.read("replace", options.replacements);
  read_lowering(keywords, options.lowering);
}

}  // namespace

void read_keywords(const nb::dict& given, CompileJob& job) {
  Keywords keywords(given);
  read_options(keywords, job.options);
  keywords.read("verify", job.verify);
  keywords.read("inputs", job.check.inputs);
  job.check.engine.threads = keywords.threads();
  job.release.opset = keywords.integer("opset", 1, std::numeric_limits<int>::max());
  keywords.read("report", job.release.report);
  keywords.read("copy_assets", job.release.copy_assets);
  keywords.read("expect_sha256", job.expected_sha256);
  keywords.refuse_others();
}

void read_keywords(const nb::dict& given, VerifyJob& job) {
  Keywords keywords(given);
  read_options(keywords, job.options);
  std::optional<std::filesystem::path> reference;
  keywords.read("reference", reference);
  if (reference) {
    job.references = {*reference};
  }
  keywords.read("inputs", job.inputs);
  job.absolute_tolerance = keywords.tolerance("tol");
  job.relative_tolerance = keywords.tolerance("rtol");
  keywords.read("per_node", job.per_node);
  keywords.read("interpret", job.engine.interpret);
  job.engine.threads = keywords.threads();
  keywords.refuse_others();
}

void read_keywords(const nb::dict& given, LoadOptions& options) {
  Keywords keywords(given);
  options.file.target = keywords.choice<Processor>("target", kProcessorNames);
  keywords.read("check_weights", options.file.check_weights);
  keywords.read("plugins", options.file.plugins);
  options.threads = keywords.threads();
  keywords.refuse_others();
}

}  // namespace mxc::python
