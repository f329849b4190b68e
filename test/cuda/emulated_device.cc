// Each test gets a fresh emulator, since an error stays with the device as it does on a GPU.
#include <gtest/gtest.h>

#include "kernels/cuda/device/gpu.h"
#include "test/cuda/device_under_test.h"
#include "test/cuda/emulator/emulator.h"

namespace mxc::testing {
namespace {

class ResetEmulator : public ::testing::EmptyTestEventListener {
 public:
  void OnTestStart(const ::testing::TestInfo& /*test*/) override { emulator::reset(); }
};

}  // namespace

std::shared_ptr<const cuda::Device> device_under_test() { return cuda::open_gpu(); }

}  // namespace mxc::testing

int main(int count, char** arguments) {
  ::testing::InitGoogleTest(&count, arguments);
  ::testing::UnitTest::GetInstance()->listeners().Append(
      std::make_unique<mxc::testing::ResetEmulator>().release());
  return RUN_ALL_TESTS();
}
