// Zip archives that can be taken apart, and put together with faults in them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxc::fuzz {

struct Member {
  std::string name;
  std::string contents;
  bool deflated = false;
  std::optional<std::uint64_t> claimed_size;  // Given in a Zip64 field, in place of the true one.
};
using Members = std::vector<Member>;

// The members that can be read and are small.
Members unzip(std::string_view archive);
std::string zip(const Members& members);

}  // namespace mxc::fuzz
