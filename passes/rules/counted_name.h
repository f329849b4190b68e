// The name under which a RewriteLog counts a rule from a file.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "passes/pipeline.h"
#include "passes/rewrite/rule.h"

namespace mxc {

// The rule's own, or `PASS/RULE` if a built-in rule has that too.
inline std::string counted_name(std::string_view pass, std::string_view rule) {
  static const auto built_in = [] {
    std::set<std::string, std::less<>> names;
    for (const Pass& other : builtin_passes().all()) {
      names.insert(other.name);
      for (const Rule& one : other.rules ? other.rules() : Rules()) {
        names.insert(one.name);
      }
    }
    return names;
  }();
  return built_in.contains(rule) ? fmt::format("{}/{}", pass, rule) : std::string(rule);
}

}  // namespace mxc
