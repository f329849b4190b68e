// The name of a kernel, from the symbol table of the file that holds it.
#pragma once

#include <string>

namespace mxc::emulator {

// Without its namespaces and its parameter; "kernel" if the file is stripped.
std::string kernel_name(const void* kernel);

}  // namespace mxc::emulator
