// The recordings of one batch, by the addresses of the inputs and outputs that they hold.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/stream.h"

namespace mxc {

class Recordings {
 public:
  // It is empty if the addresses are new. The recording used longest ago makes room.
  std::unique_ptr<Recording>& at(std::span<std::byte* const> ports);

 private:
  struct Entry {
    std::vector<std::byte*> ports;
    std::unique_ptr<Recording> recording;
  };

  std::vector<Entry> entries_;  // The one used last comes first.
};

}  // namespace mxc
