// The extension mxc._native. python/mxc/_native.pyi declares it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "compiler/engine.h"
#include "compiler/report/report.h"
#include "compiler/version.h"
#include "frontends/onnx/file/declarations.h"
#include "python/native/errors.h"
#include "python/native/keywords.h"
#include "python/native/model.h"
#include "python/native/outputs.h"

namespace mxc::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;
using namespace nb::literals;

// Runs a job without the lock, and appends its warnings to the list even if it fails.
template <typename Job>
auto observe(nb::list& warnings, const Job& job) {
  std::vector<std::string> messages;
  const auto hand_over = [&] {
    for (const std::string& message : messages) {
      warnings.append(to_str(message));
    }
  };
  try {
    auto report = [&] {
      WithoutGil released;
      return job(make_observer(released, messages));
    }();
    hand_over();
    return report;
  } catch (const Error&) {
    hand_over();
    throw;
  }
}

nb::tuple run_compile(const fs::path& model, const fs::path& output, const nb::dict& keywords,
                      nb::list warnings) {
  CompileJob job{.model = model, .output = output};
  read_keywords(keywords, job);
  const CompileReport report =
      observe(warnings, [&](const Observer& observer) { return compile(job, observer); });
  return nb::make_tuple(report_json(report), to_str(report_text(report)), to_str(report.failure));
}

nb::tuple run_verify(const fs::path& model, const nb::dict& keywords, nb::list warnings) {
  VerifyJob job{.models = {model}};
  read_keywords(keywords, job);
  const VerifyReport report =
      observe(warnings, [&](const Observer& observer) { return verify(job, observer); });
  return nb::make_tuple(report_json(report), to_str(report_text(report)));
}

// Empty if there is one.
nb::str why_no_gpu() {
  try {
    without_gil([] { open_target({.processor = Processor::kCuda}, {}, {}); });
    return to_str("");
  } catch (const Error& error) {
    return to_str(error.what());
  }
}

nb::dict describe(const std::map<std::string, from_onnx::DeclaredValue>& values) {
  nb::dict described;
  for (const auto& [name, value] : values) {
    nb::list shape;
    for (const auto& dim : value.shape.value_or(std::vector<from_onnx::DeclaredDim>())) {
      if (const auto* size = std::get_if<std::int64_t>(&dim)) {
        shape.append(*size);
      } else {
        shape.append(to_str(std::get<std::string>(dim)));
      }
    }
    described[to_str(name)] =
        nb::make_tuple(value.element_type, value.shape ? nb::object(shape) : nb::none());
  }
  return described;
}

nb::tuple read_declarations(const fs::path& path) {
  const from_onnx::Declarations declared =
      without_gil([&] { return from_onnx::read_declarations(*MappedFile::open(path)); });
  nb::dict properties;
  properties["producer_name"] = to_str(declared.producer_name);
  properties["domain"] = to_str(declared.domain);
  properties["description"] = to_str(declared.description);
  properties["graph_name"] = to_str(declared.graph_name);
  properties["graph_description"] = to_str(declared.graph_description);
  if (declared.version) {
    properties["version"] = *declared.version;
  }
  return nb::make_tuple(describe(declared.inputs), describe(declared.outputs), properties);
}

bool is_compiled(const fs::path& path) {
  return looks_like_model_file(MappedFile::open(path)->text());
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // They would print at exit, as for what a daemon thread holds.
  translate_errors();
  define_outputs(module);
  define_model(module);
  module.def("compile", run_compile, "model"_a, "output"_a, "keywords"_a, "warnings"_a);
  module.def("verify", run_verify, "model"_a, "keywords"_a, "warnings"_a);
  module.def("is_compiled", is_compiled, "path"_a);
  module.def("read_declarations", read_declarations, "path"_a);
  module.def("why_no_gpu", why_no_gpu);
  module.def("version", version);
}

}  // namespace
}  // namespace mxc::python

NB_MODULE(_native, module) { mxc::python::define(module); }
