// Lists the passes, with those that rule files and plug-ins add.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/options.h"

namespace mxc {

struct PassList {
  struct Entry {
    std::string name;
    std::string summary;
    std::optional<int> level;  // The least that runs it; none if it runs only when named.
    bool added = false;
    std::vector<std::string> rules;
  };

  std::vector<Entry> passes;  // Those of the levels, in their order, and then the others.
};

PassList list_passes(const CompileOptions& options);

std::string report_text(const PassList& list);
std::string report_json(const PassList& list);

}  // namespace mxc
