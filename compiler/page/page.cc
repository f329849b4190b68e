#include "compiler/page/page.h"

#include <utility>

#include "compiler/data/feed.h"
#include "compiler/optimization.h"
#include "compiler/page/data.h"
#include "compiler/page/dot.h"
#include "compiler/page/html.h"
#include "compiler/specialization.h"
#include "runtime/file/output_file.h"

namespace mxc {
namespace {

std::string compilation_text(const Source& source, const Module& module,
                             const CompileOptions& options) {
  const std::string level = source.format == ModelFormat::kCompiled
                                ? "compiled"
                                : fmt::format("-O{}", options.level_or_default());
  return fmt::format("{}, {}, {}", level, precision_of(module), source.target.processor);
}

}  // namespace

InspectReport inspect_and_draw(const InspectJob& job, const PageOptions& options,
                               const Observer& observer) {
  Source source = load_source(job.model, job.options, observer);
  refuse_overwriting(options.output, files_in_use(source, job.options, options.inputs), "--html");
  OutputFile file(options.output);
  source = specialize_if_needed(std::move(source), options.inputs, observer);
  if (!options.inputs.empty()) {
    read_inputs(source.module, options.inputs, observer);
  }
  const Module unfinished = in_wanted_precision(source, job.options, {}, observer);
  const Module module = finished(clone(unfinished), source, job.options, observer);
  InspectReport report = inspect_module(job, source, clone(module), observer);

  const page::Figures figures = page::measure({.source = source,
                                               .unfinished = unfinished,
                                               .module = module,
                                               .compile = job.options,
                                               .options = options},
                                              observer);
  observer.stage("drawing");
  if (!page::has_dot()) {
    observer.warn("this mxc was built without Graphviz, so graphs are drawn in plain rows");
  }
  file.write(page::html_with(
      page::data_of({.title = job.model.string(),
                     .compilation = compilation_text(source, module, job.options),
                     .before = source.format == ModelFormat::kCompiled ? nullptr : &source.module,
                     .after = &module,
                     .figures = &figures})));
  file.commit();
  report.page = options.output;
  return report;
}

}  // namespace mxc
