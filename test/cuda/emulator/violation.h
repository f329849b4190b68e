// How the parts of the emulator report a broken rule to the call that will return its code.
#pragma once

#include <cuda_runtime.h>
#include <fmt/format.h>

#include <source_location>
#include <stdexcept>
#include <string>

namespace mxc::emulator {

using Site = std::source_location;

// Code is cudaError_t or cublasStatus_t.
template <typename Code>
class Violation : public std::runtime_error {
 public:
  Violation(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Code code() const { return code_; }

 private:
  Code code_;
};

using CudaViolation = Violation<cudaError_t>;

template <typename Code, typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void violate(Code code,
                                                    fmt::format_string<const Args&...> message,
                                                    const Args&... args) {
  throw Violation<Code>(code, fmt::format(message, args...));
}

template <typename Code, typename... Args>
void enforce(bool holds, Code code, fmt::format_string<const Args&...> message,
             const Args&... args) {
  if (!holds) [[unlikely]] {
    violate<Code, Args...>(code, message, args...);
  }
}

// "folder/file.cu:12".
std::string describe(Site site);
// Whether they are the same place in the source.
bool is_same(Site a, Site b);

}  // namespace mxc::emulator
