// The sizes that blocking is fitted to.
#pragma once

#include <cstdint>

namespace mxc::cpu {

// Of one core. Where the system does not say, 512 KiB.
std::int64_t l2_cache_bytes();

}  // namespace mxc::cpu
