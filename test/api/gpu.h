// What a caller of the C API does with CUDA, on the emulator. Queued work waits for a
// synchronisation, so a run that ignored a stream would not see it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#pragma GCC visibility push(default)
namespace mxc::testing::gpu {

// The emulator has none, so that mxc cannot use it by mistake. A caller may ask for it.
void add_default_stream();
std::shared_ptr<void> create_stream();
// Zeros.
std::shared_ptr<float> allocate(std::size_t count);
std::shared_ptr<float> upload(const std::vector<float>& values);
std::vector<float> download(const void* from, std::size_t count);
void queue_copy(float* to, const float* from, std::size_t count, void* stream);
// Those that have run since the last call.
std::int64_t take_copy_count();

}  // namespace mxc::testing::gpu
#pragma GCC visibility pop
