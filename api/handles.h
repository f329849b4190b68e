// What is behind the opaque handles.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "api/description.h"
#include "api/include/mxc/mxc.h"
#include "runtime/session.h"

struct mxc_model {
  std::shared_ptr<const mxc::Model> model;
  mxc::capi::Description description;
};

struct mxc_session {
  mxc::Session session;
  mxc_target target;
};

struct mxc_results {
  struct Output {
    mxc_tensor tensor;
    std::shared_ptr<std::byte> elements;
  };

  const Output& at(std::size_t index) const {
    mxc::require(index < outputs.size(), "`index` is {}, but the number of outputs is {}", index,
                 outputs.size());
    return outputs[index];
  }

  std::vector<Output> outputs;
};
