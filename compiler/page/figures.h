// What the page shows about the nodes of the module that runs: time, error and memory.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/check/per_node.h"
#include "compiler/page/memory.h"
#include "compiler/page/page.h"

namespace mxc::page {

struct Subject {
  const Source& source;
  const Module& unfinished;  // Before the late passes.
  const Module& module;
  const CompileOptions& compile;
  const PageOptions& options;
};

template <typename T>
struct Figure {
  std::optional<T> value;
  std::string note;  // How it was found, or why it was not.
};

using NodeErrors = std::unordered_map<const Node*, NodeError>;

struct Figures {
  Figure<NodeCosts> time;
  Figure<NodeErrors> error;
  Figure<MemoryMap> memory;
};

Figures measure(const Subject& subject, const Observer& observer);

}  // namespace mxc::page
