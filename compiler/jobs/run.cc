#include "compiler/jobs/run.h"

#include "compiler/data/feed.h"
#include "compiler/data/names.h"
#include "compiler/engine.h"
#include "compiler/optimization.h"
#include "compiler/specialization.h"

namespace mxc {

RunReport run(const RunJob& job, const Observer& observer) {
  const Source source = load_source(job.model, job.options, observer);
  const Module& module = source.module;
  require(!job.inputs.empty() || module.input_names.empty(),
          "--inputs is required; the model's inputs are: {}", quote_all(module.input_names));
  refuse_overwriting(job.output, files_in_use(source, job.options, job.inputs));
  const Tensors inputs = job.inputs.empty() ? Tensors() : read_inputs(module, job.inputs, observer);
  OutputFile out(job.output);

  const EngineOptions options = open_target(source.target, job.engine, observer);
  const Engine engine =
      source.outline
          ? make_specializing_engine(source, job.options, options, observer)
          : make_engine(runnable_module(source, job.options, options, observer), options, observer);
  observer.stage("running");
  const Tensors outputs =
      with_context([&] { return quote((job.inputs.empty() ? job.model : job.inputs).string()); },
                   [&] { return engine(inputs); });

  RunReport report{.device = device_name(options), .output = job.output};
  NamedTensors arrays;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = module.output_names[i];
    Tensor& array = arrays[name] = outputs[i];
    if (array.dtype() == DType::kBF16) {
      observer.warn(fmt::format("output {} is written as f32: NumPy has no bf16", quote(name)));
      array = array.cast(DType::kF32);
    }
    report.outputs.push_back({.name = name, .type = array.type()});
  }
  observer.stage("writing " + quote(job.output.string()));
  write_npz(out, arrays);
  out.commit();
  return report;
}

}  // namespace mxc
