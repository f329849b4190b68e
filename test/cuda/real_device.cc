// Without a GPU every test is skipped; with MXC_REQUIRE_GPU set, the program fails instead.
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "kernels/cuda/backend.h"
#include "test/cuda/device_under_test.h"

namespace mxc::testing {
namespace {

// Tests that an Environment skips would be reported as passed.
class SkipEachTest : public ::testing::EmptyTestEventListener {
 public:
  explicit SkipEachTest(std::string reason) : reason_(std::move(reason)) {}

  void OnTestStart(const ::testing::TestInfo& /*test*/) override {
    GTEST_SKIP() << "These tests need a GPU: " << reason_;
  }

 private:
  std::string reason_;
};

}  // namespace

std::shared_ptr<const cuda::Device> device_under_test() { return cuda::open_device(); }

}  // namespace mxc::testing

int main(int count, char** arguments) {
  ::testing::InitGoogleTest(&count, arguments);
  try {
    mxc::cuda::open_device();
  } catch (const mxc::Error& error) {
    if (error.kind() != mxc::ErrorKind::kResource || std::getenv("MXC_REQUIRE_GPU") != nullptr) {
      fmt::print(stderr, "cannot open the GPU: {}\n", error.what());
      return EXIT_FAILURE;
    }
    ::testing::UnitTest::GetInstance()->listeners().Append(
        std::make_unique<mxc::testing::SkipEachTest>(error.what()).release());
  }
  return RUN_ALL_TESTS();
}
