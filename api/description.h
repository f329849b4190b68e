// An mxc_model_info, and all that it points to.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "api/include/mxc/mxc.h"
#include "ir/module.h"

namespace mxc::capi {

// It points into the module too.
class Description {
 public:
  Description(const Module& module, mxc_target target);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  const mxc_model_info& info() const { return info_; }

 private:
  const mxc_port* add_port(const std::string& name, const TensorType& type);

  // The elements of a deque stay where they are.
  std::deque<std::string> texts_;
  std::deque<std::vector<mxc_dim>> dims_;
  std::deque<mxc_port> ports_;
  std::vector<const mxc_port*> inputs_;
  std::vector<const mxc_port*> outputs_;
  std::vector<mxc_entry> metadata_;
  mxc_model_info info_{};
};

}  // namespace mxc::capi
