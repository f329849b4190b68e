// The passes by name, and the sequences that -O0 to -O3 run.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "passes/rewrite/log.h"

namespace mxc {

struct Pass {
  std::string_view name;
  std::string_view summary;
  void (*run)(Module& module, RewriteLog& log);
  // False if what it makes would be slower as ONNX, or could not be written.
  bool suits_onnx = true;
  // The jobs run it after they have lowered the precision, which does not know what it makes.
  bool late = false;
};

std::span<const Pass> all_passes();
// Raises an Error that lists the passes if there is none of this name.
const Pass& find_pass(std::string_view name);

inline constexpr int kMaxOptimizationLevel = 3;
std::vector<const Pass*> pipeline(int level);
// `passes`, in order, but for those of these names.
std::vector<const Pass*> without(std::vector<const Pass*> passes,
                                 std::span<const std::string> names);

struct PassOptions {
  // Runs the verifier after each pass, not only after the last.
  bool verify_each = false;
  std::function<void(const Pass&, const Module&)> after_each;
};

// Returns which rules fired, and why near matches did not.
RewriteLog run_passes(Module& module, std::span<const Pass* const> passes,
                      const PassOptions& options = {});

inline RewriteLog optimize(Module& module, int level) {
  return run_passes(module, pipeline(level));
}

}  // namespace mxc
