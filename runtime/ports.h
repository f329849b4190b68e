// Connects a plan's inputs and outputs to the caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/workspace.h"

namespace mxc {

// Kernels get the caller's address where they can take it, and otherwise that of a substitute in
// the workspace. A run calls these functions in order, each once its stage is selected.
class Ports {
 public:
  Ports(const Plan& plan, Workspace& workspace, Stream& stream);

  void connect_inputs(std::span<const InputBuffer> inputs);
  // For the outputs whose shapes become known in this stage.
  void connect_outputs(std::size_t stage, const OutputAllocator& allocate);
  // Queues the copies of the outputs that were not written in place.
  void deliver_outputs();

 private:
  // The caller's side of a port. It has no bytes until it is connected.
  struct End {
    std::byte* data = nullptr;
    std::int64_t bytes = 0;
    Memory memory = Memory::kHost;
  };

  std::string name_of(std::size_t port) const;
  void check_memory(std::size_t port) const;
  void refuse_overlap(std::size_t port) const;
  bool kernels_can_take(const End& end, std::int64_t alignment) const;
  bool substitute_bools(std::size_t port);
  void copy(std::byte* to, const std::byte* from, const End& end);

  const Plan* plan_;
  Workspace* workspace_;
  Stream* stream_;
  DeviceAccess* device_;
  std::vector<End> ends_;
  std::vector<std::byte> bools_;  // Kept here so that its capacity is reused.
};

}  // namespace mxc
