#include "test/fuzz/trial.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <memory>
#include <new>

#include "compiler/engine.h"
#include "compiler/optimization.h"
#include "passes/pipeline.h"

namespace mxc::fuzz {
namespace {

constexpr std::int64_t kMostElements = 1 << 16;
constexpr std::array<std::int64_t, 4> kSizes = {4, 0, 1, 7};

// Whether the model ran for some size.
bool compile_and_run(const std::filesystem::path& file, int level) {
  const CompileOptions options{.level = level};
  const EngineOptions engine{.threads = 1};
  const Source source = load_source(file, options, {});
  const Engine run = make_engine(runnable_module(source, options, engine, {}), engine, {});
  bool has_run = false;
  for (const std::int64_t size : kSizes) {
    succeeds([&] {
      if (const std::optional<Tensors> inputs = small_inputs(source.module, size, kMostElements)) {
        run(*inputs);
        has_run = true;
      }
    });
  }
  return has_run;
}

// What the child tells its parent, in memory that they share.
struct Progress {
  std::size_t next = 0;
  std::size_t accepted = 0;
  std::size_t ran = 0;
};

void try_file(const Harness& harness, const std::string& contents, bool is_model,
              Progress& progress) {
  if (!harness.check(contents)) {
    return;
  }
  ++progress.accepted;
  // As a function of the file, so that a finding can be repeated. Half get the highest level.
  const int level = std::min<int>(contents.size() % 6, kMaxOptimizationLevel);
  try {
    succeeds([&] { progress.ran += is_model && compile_and_run(harness.file(), level) ? 1 : 0; });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // A sound model may need more memory than there is. Commands and the C API say so.
  }
}

void limit_memory() {
#ifndef MXC_SANITIZE  // AddressSanitizer reserves terabytes.
  constexpr rlim_t kMostBytes = rlim_t{1} << 30U;
  const rlimit limit{.rlim_cur = kMostBytes, .rlim_max = kMostBytes};
  ::setrlimit(RLIMIT_AS, &limit);
#endif
}

// Returns how the process that did `work` ended, or nothing if all was well.
std::optional<std::string> in_child(const std::function<void()>& work) {
  const pid_t child = ::fork();
  invariant(child >= 0, "cannot start a process");
  if (child == 0) {
    limit_memory();
    ::_exit(reports_finding(work) ? 1 : 0);
  }
  int status = 0;
  invariant(::waitpid(child, &status, 0) == child, "cannot wait for a process");
  if (WIFSIGNALED(status)) {
    return ::strsignal(WTERMSIG(status));
  }
  return WEXITSTATUS(status) == 0 ? std::nullopt : std::optional("the fault printed above");
}

}  // namespace

Tally try_files(const Format& format, std::size_t count,
                const std::function<std::string(std::size_t)>& file) {
  void* page =
      ::mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  invariant(page != MAP_FAILED, "cannot share memory");
  const auto unmap = [](Progress* shared) { ::munmap(shared, sizeof(Progress)); };
  const std::unique_ptr<Progress, decltype(unmap)> progress(new (page) Progress);

  const Harness harness(format);
  const auto try_the_rest = [&] {
    for (; progress->next < count; ++progress->next) {
      const TimeLimit limit;
      try_file(harness, file(progress->next), holds_models(format), *progress);
    }
  };
  std::vector<std::string> findings;
  while (const std::optional<std::string> ending = in_child(try_the_rest)) {
    const std::size_t index = progress->next++;
    const std::filesystem::path copy = std::filesystem::temp_directory_path() /
                                       fmt::format("mxc-finding-{}.{}", index, format.name);
    std::ofstream(copy, std::ios::binary) << file(index);
    findings.push_back(fmt::format("{}: {}", copy.string(), *ending));
  }
  return {.accepted = progress->accepted, .ran = progress->ran, .findings = findings};
}

}  // namespace mxc::fuzz
