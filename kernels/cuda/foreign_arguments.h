// The launch of a kernel that is not the device library's: a plug-in's.
#pragma once

#include <string_view>

namespace mxc::cuda {

struct ForeignArguments {
  static constexpr std::string_view kName = "foreign";

  // It is called at once, with the GPU current, and with the cudaStream_t to queue its work on.
  void (*queue_work)(const void* context, void* stream) = nullptr;
  const void* context = nullptr;
};

}  // namespace mxc::cuda
