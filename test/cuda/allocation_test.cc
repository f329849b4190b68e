// A warm run takes nothing from the host's heap. The emulator does, so the linker routes the calls
// in which it would through wrappers that take its share off the count.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include "test/cuda/sessions.h"
#include "test/support/heap.h"

namespace mxc::testing {
namespace {

template <typename... Arguments>
cudaError_t uncounted(cudaError_t (*call)(Arguments...), Arguments... arguments) {
  const std::int64_t before = heap().allocations;
  const cudaError_t status = call(arguments...);
  heap().allocations = before;
  return status;
}

}  // namespace

extern decltype(cudaGraphLaunch) real_launch asm("__real_cudaGraphLaunch");
extern decltype(cudaGraphLaunch) wrapped_launch asm("__wrap_cudaGraphLaunch");
extern decltype(cudaMemcpyAsync) real_copy asm("__real_cudaMemcpyAsync");
extern decltype(cudaMemcpyAsync) wrapped_copy asm("__wrap_cudaMemcpyAsync");
extern decltype(cudaPointerGetAttributes) real_query asm("__real_cudaPointerGetAttributes");
extern decltype(cudaPointerGetAttributes) wrapped_query asm("__wrap_cudaPointerGetAttributes");
extern decltype(cudaStreamSynchronize) real_wait asm("__real_cudaStreamSynchronize");
extern decltype(cudaStreamSynchronize) wrapped_wait asm("__wrap_cudaStreamSynchronize");

cudaError_t wrapped_launch(cudaGraphExec_t graph, cudaStream_t stream) {
  return uncounted(real_launch, graph, stream);
}

cudaError_t wrapped_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                         cudaStream_t stream) {
  return uncounted(real_copy, to, from, bytes, kind, stream);
}

cudaError_t wrapped_query(cudaPointerAttributes* attributes, const void* address) {
  return uncounted(real_query, attributes, address);
}

cudaError_t wrapped_wait(cudaStream_t stream) { return uncounted(real_wait, stream); }

namespace {

TEST(CudaAllocation, AWarmRunMakesNone) {
  Session session(cuda_model(kLookup));
  const Tensors large{Tensor(DType::kI64, {900})};
  const Tensors small{Tensor(DType::kI64, {3})};
  Tensors large_outputs;
  Tensors small_outputs;
  const auto allocations_of_two_runs = [&] {
    const std::int64_t before = heap().allocations;
    session.run_into(large, large_outputs);
    session.run_into(small, small_outputs);
    return heap().allocations - before;
  };
  EXPECT_GT(allocations_of_two_runs(), 0);
  allocations_of_two_runs();  // These capture.
  EXPECT_EQ(allocations_of_two_runs(), 0);
}

}  // namespace
}  // namespace mxc::testing
