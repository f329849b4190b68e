#include <memory>

#include "compiler/page/page.h"
#include "tools/cli/options.h"
#include "tools/mxc/command.h"

namespace mxc::cli {
namespace {

void choose_figures(const std::string& text, PageOptions& page) {
  page.measures_time = text == "all" || text == "time";
  page.measures_error = text == "all" || text == "error";
  require(page.measures_time || page.measures_error || text == "none",
          "expected all, time, error or none, not {}", quote(text));
}

}  // namespace

Action define_inspect(Arguments& arguments) {
  const auto job = std::make_shared<InspectJob>();
  const auto page = std::make_shared<PageOptions>();
  add_model(arguments, job->model);
  arguments.flag("--plan", "List the kernel calls", [job] { job->plan = true; });
  arguments.path({.names = "--html",
                  .value = "OUT.html",
                  .help = "Write a page with the graphs, each node's time and "
                          "error, and the memory"},
                 page->output);
  arguments.path({.names = "--inputs",
                  .value = "IN.npz",
                  .help = "What the page's figures are measured on. Default: "
                          "generated inputs"},
                 page->inputs);
  arguments.option({.names = "--measure",
                    .value = "all|time|error|none",
                    .help = "Which of the page's figures to measure. Default: all"},
                   [page](const std::string& text) { choose_figures(text, *page); });
  add_threads(arguments, page->threads);
  add_compile_options(arguments, job->options);

  return [job, page](Console& console) {
    if (page->output.empty()) {
      require(*page == PageOptions(), "--inputs, --measure and --threads are for --html");
      console.show(inspect(*job, console.observer()));
    } else {
      console.show(inspect_and_draw(*job, *page, console.observer()));
    }
    return ExitStatus::kDone;
  };
}

}  // namespace mxc::cli
