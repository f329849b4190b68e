#include "ir/interpreter.h"
#include "ir/ops/loops.h"
#include "ir/support/mapped_file.h"
#include "ir/text/parser.h"
#include "test/fuzz/harness.h"

namespace mxc::fuzz {
namespace {

// Importers and passes fold constants with the evaluators, so those must take whatever a type rule
// admits. A `while` may rightly take a million turns.
void interpret_if_small(const Module& module, std::int64_t size) {
  constexpr std::int64_t kMostElements = 512;
  bool has_while = false;
  walk(*module.graph, [&](const Node& node) { has_while = has_while || node.is(ops::kWhile); });
  const std::optional<Tensors> inputs = small_inputs(module, size, kMostElements);
  if (inputs && !has_while) {
    interpret(module, *inputs);
  }
}

std::optional<Module> read(const std::filesystem::path& path) {
  const std::shared_ptr<const MappedFile> file = MappedFile::open(path);
  Module module = parse(file->text());
  succeeds([&] { interpret_if_small(module, std::ssize(file->text()) % 5); });
  return module;
}

}  // namespace

constinit const Format kMxir{.name = "mxir", .read = read, .mutate = mutate_text};

}  // namespace mxc::fuzz
