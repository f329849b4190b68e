#include "kernels/cpu/system/caches.h"

#include <unistd.h>

namespace mxc::cpu {

std::int64_t l2_cache_bytes() {
  static const std::int64_t bytes = []() -> std::int64_t {
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (const std::int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE); reported > 0) {
      return reported;
    }
#endif
    return std::int64_t{512} << 10;
  }();
  return bytes;
}

}  // namespace mxc::cpu
