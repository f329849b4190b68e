// The C API on the emulated GPU.
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "test/api/gpu.h"
#include "test/api/models.h"

namespace mxc::testing {
namespace {

const Floats kValues{1, 2, 3, 4, 5, 6};
const Floats kNegated{-1, -2, -3, -4, -5, -6};

mxc_tensor on_device(const std::shared_ptr<float>& memory) {
  return api::view(memory.get(), {2, 3}, MXC_CUDA_MEMORY);
}

class ApiCuda : public ::testing::Test {
 protected:
  ApiCuda() {
    setenv("MXC_CUDA_LIBRARY", MXC_TEST_GPU, 1);
    gpu::add_default_stream();
  }
  ~ApiCuda() override { unsetenv("MXC_CUDA_LIBRARY"); }

  static api::Session negation() { return api::Session(model_of(kNegation, MXC_TARGET_CUDA)); }
};

TEST_F(ApiCuda, RunsAFileOfThatTargetOnHostMemory) {
  const std::string bytes = compiled(kLookup, {{"target", "cuda"}});
  const api::Model model = api::Model::load_memory(bytes.data(), bytes.size());
  EXPECT_EQ(model.info().target, MXC_TARGET_CUDA);
  api::Session session(model);
  EXPECT_THROW(look_up(session, {64}), api::Error);
  EXPECT_TRUE(is_lookup_of(look_up(session, {1, 7}), {1, 7}));
}

TEST_F(ApiCuda, CopiesNoTensorInDeviceMemory) {
  api::Session session = negation();
  constexpr int kFaultRecordCopies = 1;  // A run reads back whether a kernel has failed.
  Floats on_host(6);
  gpu::take_copy_count();
  session.run_into({api::view(kValues.data(), {2, 3})}, {api::view(on_host.data(), {2, 3})});
  EXPECT_EQ(gpu::take_copy_count(), kFaultRecordCopies + 2);
  // New addresses each time, which a replayed graph must not miss.
  std::vector<std::shared_ptr<float>> kept;
  for (int run = 0; run < 4; ++run) {
    const auto x = kept.emplace_back(gpu::upload(kValues));
    const auto y = kept.emplace_back(gpu::allocate(6));
    gpu::take_copy_count();
    session.run_into({on_device(x)}, {on_device(y)});
    EXPECT_EQ(gpu::take_copy_count(), kFaultRecordCopies);
    EXPECT_EQ(gpu::download(y.get(), 6), kNegated);
  }
}

TEST_F(ApiCuda, WaitsForTheCallersStream) {
  api::Session session = negation();
  const auto values = gpu::upload(kValues);
  const auto fill_and_run = [&](void* filling_stream, void* running_stream) {
    const auto x = gpu::allocate(6);
    const auto y = gpu::allocate(6);
    gpu::queue_copy(x.get(), values.get(), 6, filling_stream);
    api::RunOptions options;
    options.cuda_stream = running_stream;
    session.run_into({on_device(x)}, {on_device(y)}, options);
    return gpu::download(y.get(), 6);
  };
  const std::shared_ptr<void> stream = gpu::create_stream();
  EXPECT_EQ(fill_and_run(stream.get(), stream.get()), kNegated);
  EXPECT_EQ(fill_and_run(nullptr, nullptr), kNegated);
  EXPECT_EQ(fill_and_run(nullptr, stream.get()), Floats(6));
}

TEST_F(ApiCuda, AllocatesOutputsOnTheDevice) {
  const api::Results results =
      negation().run({api::view(kValues.data(), {2, 3})}, {}, MXC_CUDA_MEMORY);
  EXPECT_EQ(results.at(0).memory, MXC_CUDA_MEMORY);
  DLManagedTensorVersioned* exported = results.to_dlpack(0);
  EXPECT_EQ(exported->dl_tensor.device.device_type, kDLCUDA);
  EXPECT_EQ(gpu::download(exported->dl_tensor.data, 6), kNegated);
  exported->deleter(exported);
}

TEST_F(ApiCuda, RefusesMemoryThatIsNotWhatItIsSaidToBe) {
  api::Session session = negation();
  const auto y = gpu::allocate(6);
  const mxc_tensor output = on_device(y);
  const mxc_tensor input = api::view(kValues.data(), {2, 3}, MXC_CUDA_MEMORY);
  EXPECT_TRUE(failed(mxc_session_run(session.get(), nullptr, &input, 1, &output, 1), "\"x\""));
}

TEST_F(ApiCuda, SaysWhatIsMissing) {
  setenv("MXC_CUDA_LIBRARY", "/absent.so", 1);
  const std::string bytes = compiled(kNegation, {{"target", "cuda"}});
  mxc_model* model = nullptr;
  EXPECT_TRUE(failed(mxc_model_load_memory(bytes.data(), bytes.size(), nullptr, &model),
                     "not a file", MXC_NO_RESOURCE));
}

}  // namespace
}  // namespace mxc::testing
