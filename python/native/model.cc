#include "python/native/model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "compiler/data/feed.h"
#include "compiler/data/names.h"
#include "python/native/dtypes.h"
#include "python/native/errors.h"
#include "python/native/inputs.h"
#include "python/native/keywords.h"
#include "python/native/outputs.h"
#include "runtime/file/plugins.h"

namespace mxc::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

struct StopFlag {
  std::atomic<bool> raised = false;
};

struct Call {
  nb::handle inputs;   // A mapping.
  nb::handle outputs;  // The names of those that are wanted, or None.
  bool as_dlpack = false;
  std::optional<std::uintptr_t> stream;
  const StopFlag* stop = nullptr;
};

std::vector<nb::str> to_strs(const std::vector<std::string>& names) {
  std::vector<nb::str> strs;
  std::ranges::transform(names, std::back_inserter(strs), to_str);
  return strs;
}

std::optional<std::size_t> place_of(nb::handle name, const std::vector<nb::str>& names) {
  const auto found = std::ranges::find_if(names, [&](const nb::str& it) { return it.equal(name); });
  return found != names.end() ? std::optional<std::size_t>(found - names.begin()) : std::nullopt;
}

nb::tuple describe(const nb::str& name, const TensorType& type) {
  nb::list shape;
  for (const Dim& dim : type.shape) {
    if (dim.is_constant()) {
      shape.append(dim.value());
    } else {
      shape.append(to_str(dim.symbol() != nullptr ? dim.symbol()->name : format_as(dim)));
    }
  }
  return nb::make_tuple(name, element_type(type.dtype).name, nb::tuple(shape));
}

class BoundModel {
 public:
  explicit BoundModel(std::shared_ptr<ServedModel> served)
      : served_(std::move(served)),
        input_names_(to_strs(module().input_names)),
        output_names_(to_strs(module().output_names)) {}

  ServedModel& served() const { return *served_; }
  const Module& module() const { return served_->source().module; }

  nb::list inputs() const {
    nb::list list;
    for (std::size_t i = 0; i < input_names_.size(); ++i) {
      list.append(describe(input_names_[i], module().graph->arguments()[i]->type()));
    }
    return list;
  }

  nb::list outputs() const {
    nb::list list;
    for (std::size_t i = 0; i < output_names_.size(); ++i) {
      list.append(served_->source().outline
                      ? nb::make_tuple(output_names_[i], "", nb::tuple())
                      : describe(output_names_[i], module().graph->results()[i]->type()));
    }
    return list;
  }

  nb::dict run_to_dict(const Call& call) const {
    nb::dict results;
    run(call, [&](const nb::str& name, const nb::object& array) { results[name] = array; });
    return results;
  }

  nb::list run_to_list(const Call& call) const {
    nb::list results;
    run(call, [&](const nb::str& /*name*/, const nb::object& array) { results.append(array); });
    return results;
  }

 private:
  template <typename Take>
  void run(const Call& call, const Take& take) const {
    const bool on_gpu = served_->source().target.is_gpu();
    require(on_gpu || !call.stream, "a stream is given, but the model runs on the CPU");
    const std::vector<std::size_t> wanted = find_outputs(call.outputs);
    Inputs inputs(on_gpu, call.stream.value_or(0));
    read_inputs(call.inputs, inputs);
    std::vector<std::string> warnings;
    const std::vector<OwnedTensor> outputs = execute(call, inputs.tensors(), warnings);
    std::ranges::for_each(warnings, warn);
    for (const std::size_t i : wanted) {
      take(output_names_[i], call.as_dlpack ? to_dlpack(outputs[i]) : to_numpy(outputs[i]));
    }
  }

  std::vector<OwnedTensor> execute(const Call& call, std::span<const GivenTensor> inputs,
                                   std::vector<std::string>& warnings) const {
    WithoutGil released;
    CallOptions options{.keep_on_device = call.as_dlpack, .widen_bf16 = !call.as_dlpack};
    options.run.should_stop = [&released, stop = call.stop] {
      return (stop != nullptr && stop->raised) || released.is_interrupted();
    };
    // That is the stream which their producers have made wait.
    if (call.stream || std::ranges::count(inputs, Memory::kDevice, &GivenTensor::memory) > 0) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Python's libraries give streams as integers.
      options.run.stream = reinterpret_cast<void*>(call.stream.value_or(0));
    }
    return served_->run(inputs, options, make_observer(released, warnings));
  }

  std::vector<std::size_t> find_outputs(nb::handle names) const {
    std::vector<std::size_t> places(names.is_none() ? output_names_.size() : 0);
    if (names.is_none()) {
      std::iota(places.begin(), places.end(), 0);
      return places;
    }
    if (nb::isinstance<nb::str>(names)) {
      throw nb::type_error("the outputs must be a list of names, not a str");
    }
    for (const nb::handle name : names) {
      const std::optional<std::size_t> place = place_of(name, output_names_);
      if (!place) {
        fail("the model has no output {}; its outputs are: {}", quote(nb::str(name).c_str()),
             quote_all(module().output_names));
      }
      places.push_back(*place);
    }
    return places;
  }

  void read_inputs(nb::handle given, Inputs& inputs) const {
    if (!nb::isinstance<nb::dict>(given) && !nb::hasattr(given, "keys")) {
      throw nb::type_error("the inputs must be a mapping from names to arrays");
    }
    const nb::dict arrays = nb::isinstance<nb::dict>(given)
                                ? nb::borrow<nb::dict>(given)
                                : nb::borrow<nb::dict>(nb::builtins()["dict"](given));
    if (arrays.size() != input_names_.size()) {
      refuse_unknown_inputs(arrays);
    }
    for (std::size_t i = 0; i < input_names_.size(); ++i) {
      const auto input = [&] { return "input " + quote(module().input_names[i]); };
      const TensorType& type = module().graph->arguments()[i]->type();
      if (!arrays.contains(input_names_[i])) {
        refuse_unknown_inputs(arrays);
        fail("{} ({}) is missing", input(), type);
      }
      with_context(input, [&] { inputs.add(nb::object(arrays[input_names_[i]]), type.dtype); });
    }
  }

  void refuse_unknown_inputs(const nb::dict& arrays) const {
    for (const nb::handle key : arrays.keys()) {
      if (!place_of(key, input_names_)) {
        const std::string name = nb::str(key).c_str();
        refuse_frozen_input(module(), name);
        fail("the model has no input {}; its inputs are: {}", quote(name),
             quote_all(module().input_names));
      }
    }
  }

  std::shared_ptr<ServedModel> served_;
  std::vector<nb::str> input_names_;
  std::vector<nb::str> output_names_;
};

BoundModel open_model(const std::filesystem::path& path, const nb::dict& keywords) {
  LoadOptions options;
  read_keywords(keywords, options);
  return BoundModel(without_gil(
      [&] { return std::make_shared<ServedModel>(path, options.file, options.threads); }));
}

BoundModel with_threads(const BoundModel& model, nb::handle threads) {
  nb::dict keywords;
  keywords["threads"] = threads;
  LoadOptions options;
  read_keywords(keywords, options);
  return BoundModel(std::make_shared<ServedModel>(model.served(), options.threads));
}

// The keywords that open it again.
nb::dict options_of(const BoundModel& model) {
  const int threads = model.served().threads();
  nb::dict keywords;
  keywords["threads"] = threads > 0 ? std::optional(threads) : std::nullopt;
  keywords["target"] = to_str(format_as(model.served().source().target.processor));
  nb::list plugins;
  for (const std::string& file : require_plugins(model.served().source().manifest)) {
    plugins.append(std::filesystem::path(file));
  }
  keywords["plugins"] = plugins;
  return keywords;
}

nb::dict metadata_of(const BoundModel& model) {
  nb::dict metadata;
  for (const auto& [key, value] : model.module().metadata) {
    metadata[to_str(key)] = to_str(value);
  }
  return metadata;
}

void define_runs(nb::class_<BoundModel>& model) {
  model.def(
      "run",
      [](const BoundModel& self, nb::handle inputs, nb::handle outputs) {
        return self.run_to_dict({.inputs = inputs, .outputs = outputs});
      },
      "inputs"_a.none(), "outputs"_a.none());
  model.def(
      "run_dlpack",
      [](const BoundModel& self, nb::handle inputs, nb::handle outputs,
         std::optional<std::uintptr_t> stream) {
        return self.run_to_dict(
            {.inputs = inputs, .outputs = outputs, .as_dlpack = true, .stream = stream});
      },
      "inputs"_a.none(), "outputs"_a.none(), "stream"_a.none());
  model.def(
      "run_to_list",
      [](const BoundModel& self, nb::handle inputs, nb::handle outputs, const StopFlag* stop) {
        return self.run_to_list({.inputs = inputs, .outputs = outputs, .stop = stop});
      },
      "inputs"_a.none(), "outputs"_a.none(), "stop"_a.none());
}

}  // namespace

void define_model(nb::module_& module) {
  nb::class_<StopFlag>(module, "StopFlag")
      .def(nb::init<>())
      .def("get", [](const StopFlag& self) { return self.raised.load(); })
      .def("set", [](StopFlag& self, bool raised) { self.raised = raised; }, "raised"_a);

  nb::class_<BoundModel> model(module, "Model");
  define_runs(model);
  model.def("inputs", &BoundModel::inputs)
      .def("outputs", &BoundModel::outputs)
      .def("metadata", metadata_of)
      .def("options", options_of)
      .def("with_threads", with_threads, "threads"_a.none())
      .def("device", [](const BoundModel& self) { return self.served().backend().name(); })
      .def("fingerprint", [](const BoundModel& self) { return self.served().fingerprint(); })
      .def("contents",
           [](const BoundModel& self) {
             return nb::bytes(self.served().contents().data(), self.served().contents().size());
           })
      .def("pack_weights",
           [](const BoundModel& self) { without_gil([&] { self.served().pack_weights(); }); })
      .def(
          "save",
          [](const BoundModel& self, const std::filesystem::path& path) {
            require(output_format(path) == ModelFormat::kCompiled,
                    "a model is saved as an .mxc; to write {}, give it to compile as the output",
                    quote(path.string()));
            without_gil([&] { self.served().save(path); });
          },
          "path"_a);
  module.def("open_model", open_model, "path"_a, "keywords"_a);
}

}  // namespace mxc::python
