// What the translation of a model has made so far.
#pragma once

#include <memory>

#include "ir/builder.h"
#include "ir/support/limits.h"

namespace mxc {

// One source node may become many, in many regions, so the size of a file does not bound its graph.
// Copies count together.
class Expansion {
 public:
  // From now on, `builder` raises an Error once the nodes or their bytes are past the limits.
  void watch(Builder& builder) const;

 private:
  struct Sums {
    limits::Tally nodes{limits::kNodes};
    limits::Tally bytes{limits::kFoldedBytes};
  };

  std::shared_ptr<Sums> sums_ = std::make_shared<Sums>();
};

}  // namespace mxc
