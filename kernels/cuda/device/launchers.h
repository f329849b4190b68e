// From the name of an Arguments struct to its `enqueue` function.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace mxc::cuda {

class Queue;

// `arguments` are the bytes of the struct that has this name.
void enqueue_by_name(std::string_view name, std::span<const std::byte> arguments, Queue& queue);

}  // namespace mxc::cuda
