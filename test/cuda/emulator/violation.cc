#include "test/cuda/emulator/violation.h"

#include <cstring>
#include <string_view>

namespace mxc::emulator {

std::string describe(Site site) {
  const std::string_view path = site.file_name();
  const std::size_t last = path.rfind('/');
  const std::size_t start = last == std::string_view::npos ? 0 : path.rfind('/', last - 1) + 1;
  return fmt::format("{}:{}", path.substr(start), site.line());
}

bool is_same(Site a, Site b) {
  return a.line() == b.line() && a.column() == b.column() &&
         (a.file_name() == b.file_name() || std::strcmp(a.file_name(), b.file_name()) == 0);
}

}  // namespace mxc::emulator
