// A module made ready to run on a back end.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "ir/module.h"
#include "runtime/backend.h"

namespace mxc {

struct Plan;

// From the name of each op that runs on its reference evaluator to the number of such nodes.
using FallbackOps = std::map<std::string, std::int64_t>;

// Immutable, and shared between threads. It holds the packed weights; a Session runs it.
class Model {
 public:
  // Lowers the module. A back end may leave packing the weights to the first runs.
  Model(Module module, std::shared_ptr<const Backend> backend);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model();

  const Module& module() const { return module_; }
  const Backend& backend() const { return *backend_; }
  const Plan& plan() const { return *plan_; }

  // The kernel calls, one a line.
  std::string plan_text() const;
  const FallbackOps& fallback_ops() const { return fallback_ops_; }

 private:
  Module module_;
  std::shared_ptr<const Backend> backend_;
  std::unique_ptr<const Plan> plan_;
  FallbackOps fallback_ops_;
};

// What Model::fallback_ops would give, without reading any weight.
FallbackOps fallback_ops(const Module& module, const Backend& backend);

}  // namespace mxc
