// Loading the device library, whose emulated build stands in for the real one.
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device.h"
#include "runtime/session.h"
#include "test/cuda/sessions.h"
#include "test/support/errors.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVariable = "MXC_CUDA_LIBRARY";

class CudaLoader : public ::testing::Test {
 protected:
  void SetUp() override { unsetenv(kVariable); }
  void TearDown() override { unsetenv(kVariable); }

  static void choose(const fs::path& library) { setenv(kVariable, library.c_str(), 1); }

  static ::testing::AssertionResult fails_with(std::string_view message) {
    return raises([] { cuda::open_device(); }, message, ErrorKind::kResource);
  }
};

TEST_F(CudaLoader, ErrorsKeepTheirTypeAcrossTheBoundary) {
  choose(MXC_EMULATED_LIBRARY);
  const auto device = cuda::open_device();
  EXPECT_TRUE(raises([&] { device->allocate(std::int64_t{1} << 60); }, "out of memory",
                     ErrorKind::kResource));
  Session session(std::make_shared<const Model>(parse(kLookup), cuda::make_backend(device)));
  EXPECT_TRUE(raises([&] { session.run(Tensors{i64({1}, {9})}); }, R"(input "ids", read by)"));
  EXPECT_TRUE(runs_right(session, 5, 3));
}

TEST_F(CudaLoader, RefusesWhatIsNotThisBuildsLibrary) {
  const TemporaryDirectory folder;
  choose(folder / "absent.so");
  EXPECT_TRUE(fails_with("which is not a file"));
  choose(folder.write("text.so", "no library"));
  EXPECT_TRUE(fails_with("cannot load the CUDA back end"));
  choose(MXC_STALE_LIBRARY);
  EXPECT_TRUE(fails_with("another build"));
}

// This program has no library beside it.
TEST_F(CudaLoader, DoesNotLookInTheWorkingDirectory) {
  const TemporaryDirectory folder;
  fs::create_symlink(MXC_EMULATED_LIBRARY, folder / "libmxc_cuda.so");
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  EXPECT_TRUE(fails_with("Build mxc with nvcc"));
  fs::current_path(before);
}

}  // namespace
}  // namespace mxc::testing
