// What must hold for any bytes that are given to one of our parsers.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "ir/module.h"
#include "test/fuzz/mutate/mutators.h"
#include "test/support/temporary_directory.h"

namespace mxc::fuzz {

struct Format {
  std::string_view name;  // Its extension, without the dot.
  // Gives nothing for arrays, and for rules a graph that they have rewritten.
  std::optional<Module> (*read)(const std::filesystem::path& file);
  Mutator* mutate;
};

// Each is in a file of its own, so that a fuzzer links only its parser.
extern const Format kMxc;
extern const Format kMxir;
extern const Format kMxrules;
extern const Format kNpz;
extern const Format kOnnx;
extern const Format kPt2;

// Whether its files can be compiled and run.
inline bool holds_models(const Format& format) {
  return format.name != "npz" && format.name != "mxrules";
}

// The data file that lies beside each input, for ONNX models to refer to.
inline constexpr const char* kDataFileName = "weights";

class Harness {
 public:
  explicit Harness(const Format& format);

  // Where the latest input is.
  const std::filesystem::path& file() const { return file_; }

  // Whether the file is accepted. It must be refused properly, or else give a module that verifies
  // and whose text reads back unchanged. Any exception is a finding.
  bool check(std::string_view contents) const;

 private:
  const Format* format_;
  testing::TemporaryDirectory directory_;
  std::filesystem::path file_;
};

// Whether `action` ends. A proper refusal, the only other thing that it may do, is an Error that
// blames the input or the machine and has no control character in it.
bool succeeds(const std::function<void()>& action);

// Whether `action` throws. If so, it prints a line that starts with "finding:".
bool reports_finding(const std::function<void()>& action);

// Aborts the process if it lasts for longer than any input should take. It counts processor time,
// which a busy machine does not stretch.
class TimeLimit {
 public:
  TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();
};

// Inputs whose symbols are as near to `size` as their ranges allow. Gives nothing unless each value
// of the model then has at most `most_elements`, counted once for each turn of a `for`.
std::optional<Tensors> small_inputs(const Module& module, std::int64_t size,
                                    std::int64_t most_elements);

}  // namespace mxc::fuzz
