#include "runtime/ports.h"

#include <algorithm>
#include <cstring>

#include "runtime/device_access.h"

namespace mxc {
namespace {

std::uintptr_t number_of(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

bool holds_only_bits(std::span<const std::byte> bytes) {
  constexpr std::uint64_t kLowBits = 0x0101'0101'0101'0101;
  std::uint64_t seen = 0;
  for (; bytes.size() >= sizeof(seen); bytes = bytes.subspan(sizeof(seen))) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof(word));
    seen |= word;
  }
  for (const std::byte byte : bytes) {
    seen |= std::to_integer<std::uint64_t>(byte);
  }
  return (seen & ~kLowBits) == 0;
}

std::int64_t byte_size(const Layout& layout) {
  return checked_multiply(layout.size(), byte_width(layout.dtype));
}

}  // namespace

Ports::Ports(const Plan& plan, Workspace& workspace, Stream& stream)
    : plan_(&plan),
      workspace_(&workspace),
      stream_(&stream),
      device_(stream.device()),
      ends_(plan.port_count()) {}

void Ports::connect_inputs(std::span<const InputBuffer> inputs) {
  std::ranges::fill(ends_, End());
  for (std::size_t port = 0; port < inputs.size(); ++port) {
    const InputBuffer& input = inputs[port];
    // No step has an input as its result, so nothing is written through this pointer.
    const End& end = ends_[port] = {.data = static_cast<std::byte*>(const_cast<void*>(input.data)),
                                    .bytes = byte_size(workspace_->schedule(0).input_layouts[port]),
                                    .memory = input.memory};
    if (end.bytes == 0) {
      continue;
    }
    check_memory(port);
    if (input.dtype == DType::kBool && substitute_bools(port)) {
      continue;
    }
    if (kernels_can_take(end, byte_width(input.dtype))) {
      workspace_->connect(port, end.data);
    } else {
      copy(workspace_->substitute(port, end.bytes), end.data, end);
    }
  }
}

void Ports::connect_outputs(std::size_t stage, const OutputAllocator& allocate) {
  for (std::size_t output = 0; output < plan_->outputs.size(); ++output) {
    if (plan_->shape_stages[output] != stage) {
      continue;
    }
    const Layout& layout = workspace_->schedule(stage).output_layouts[output];
    const std::int64_t bytes = byte_size(layout);
    const Destination destination =
        allocate({.index = output, .dtype = layout.dtype, .shape = layout.shape, .bytes = bytes});
    if (bytes == 0) {
      continue;
    }
    const std::size_t port = plan_->port_of_output(output);
    const End& end = ends_[port] = {.data = static_cast<std::byte*>(destination.data),
                                    .bytes = bytes,
                                    .memory = destination.memory};
    check_memory(port);
    refuse_overlap(port);
    if (plan_->buffers[plan_->outputs[output].buffer].port != port) {
      continue;
    }
    if (kernels_can_take(end, device_ != nullptr ? kBufferAlignment : byte_width(layout.dtype))) {
      workspace_->connect(port, end.data);
    } else {
      workspace_->substitute(port, bytes);
    }
  }
}

void Ports::deliver_outputs() {
  const Schedule& schedule = workspace_->schedule(plan_->output_stage);
  for (std::size_t output = 0; output < plan_->outputs.size(); ++output) {
    const End& end = ends_[plan_->port_of_output(output)];
    const std::byte* from =
        workspace_->address(plan_->outputs[output], schedule.output_offsets[output]);
    if (end.bytes > 0 && from != end.data) {
      copy(end.data, from, end);
    }
  }
}

std::string Ports::name_of(std::size_t port) const {
  const std::size_t inputs = plan_->inputs.size();
  return port < inputs ? "input " + quote(plan_->module.input_names[port])
                       : "output " + quote(plan_->module.output_names[port - inputs]);
}

void Ports::check_memory(std::size_t port) const {
  const End& end = ends_[port];
  if (end.data == nullptr) {
    fail("{} has {} bytes, but a null address", name_of(port), end.bytes);
  }
  if (end.memory == Memory::kDevice && device_ == nullptr) {
    fail("{} is in a device's memory, but the model runs on the host", name_of(port));
  }
  if (end.memory == Memory::kDevice && !device_->reaches(end.data)) {
    fail("{} is not in the memory of the device that runs the model", name_of(port));
  }
}

void Ports::refuse_overlap(std::size_t port) const {
  const std::uintptr_t first = number_of(ends_[port].data);
  for (std::size_t other = 0; other < ends_.size(); ++other) {
    const End& end = ends_[other];
    if (other != port && end.bytes > 0 && first < number_of(end.data) + end.bytes &&
        number_of(end.data) < first + ends_[port].bytes) {
      fail("{} overlaps {}", name_of(port), name_of(other));
    }
  }
}

bool Ports::kernels_can_take(const End& end, std::int64_t alignment) const {
  return (end.memory == Memory::kDevice) == (device_ != nullptr) &&
         number_of(end.data) % alignment == 0;
}

// Kernels count on a bool being 0 or 1. Returns false, and does nothing, if all of them are.
bool Ports::substitute_bools(std::size_t port) {
  const End& end = ends_[port];
  std::span<const std::byte> given(end.data, end.bytes);
  if (end.memory == Memory::kDevice) {
    bools_.resize(given.size());
    stream_->copy(bools_.data(), end.data, end.bytes);
    stream_->synchronize();
    given = bools_;
  }
  if (holds_only_bits(given)) {
    return false;
  }
  bools_.resize(given.size());
  std::ranges::transform(given, bools_.begin(),
                         [](std::byte byte) { return std::min(byte, std::byte{1}); });
  stream_->copy(workspace_->substitute(port, end.bytes), bools_.data(), end.bytes);
  return true;
}

// One of the addresses is the end's, and the other is where kernels run.
void Ports::copy(std::byte* to, const std::byte* from, const End& end) {
  if (end.memory == Memory::kDevice) {
    device_->copy_on_device(to, from, end.bytes);
  } else {
    stream_->copy(to, from, end.bytes);
  }
}

}  // namespace mxc
