#include "ir/origin.h"

#include <algorithm>

#include "ir/support/error.h"
#include "ir/support/limits.h"

namespace mxc {

void Origin::merge(const Origin& other) {
  for (const std::string& name : other.names_) {
    if (std::ssize(names_) >= limits::kOriginNames) {
      return;
    }
    if (std::ranges::find(names_, name) == names_.end()) {
      names_.push_back(name);
    }
  }
}

std::string format_as(const Origin& origin) {
  if (origin.empty()) {
    return "";
  }
  const std::string first = quote(origin.names().front());
  const std::size_t others = origin.names().size() - 1;
  return others == 0 ? first : fmt::format("{} (+{})", first, others);
}

}  // namespace mxc
