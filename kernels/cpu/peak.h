// Measures the limits of this CPU, in the instruction set that the back end takes by default.
// Each call takes a tenth of a second or so, and gives the best of several trials.
#pragma once

#include <string_view>

namespace mxc::cpu {

// What the kernel of this name multiplies: "f32", "i16", "u8i8" or "bf16".
std::string_view arithmetic_of(std::string_view kernel);

// Multiply-adds a second on so many threads, in an arithmetic that a kernel has used.
double measure_peak_multiply_adds(std::string_view arithmetic, int threads);

// Bytes a second that so many threads read from a block that is larger than the caches.
double measure_peak_bandwidth(int threads);

}  // namespace mxc::cpu
