// The tests say in the environment what a plug-in is to get wrong.
#pragma once

#include <cstdlib>
#include <string_view>

namespace mxc::testing {

inline bool has_fault(std::string_view name) {
  const char* fault = std::getenv("TRIAL_FAULT");
  return fault != nullptr && fault == name;
}

// The parameters come in another order than the body uses them in.
inline constexpr const char* kScaledDifferenceRule = R"(mxrules 1
fusion scaled-difference(%y: float[dims...], %k: scalar, %x: float[dims...]) {
  %0 = mul %x, %k
  %1 = sub %0, %y
})";

}  // namespace mxc::testing
