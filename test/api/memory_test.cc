// What the C API copies and allocates, and what it does when memory is short.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "test/api/models.h"
#include "test/support/heap.h"
#include "test/support/temporary_directory.h"

namespace mxc::testing {
namespace {

std::int64_t resident_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

// The session keeps its arena, so a copy of either tensor would still be resident afterwards.
TEST(ApiMemory, ARunMakesNoCopyOfTheCallersTensors) {
  constexpr std::int64_t kSide = 4096;
  constexpr std::int64_t kBytes = kSide * kSide * sizeof(float);
  api::Session session(model_of(kNegation));
  const Floats x(kSide * kSide, 1);
  Floats y(kSide * kSide, 1);
  const mxc_tensor input = api::view(x.data(), {kSide, kSide});
  const std::int64_t before = resident_bytes();

  session.run_into({input}, {api::view(y.data(), {kSide, kSide})});
  EXPECT_EQ(y.back(), -1);
  EXPECT_LT(resident_bytes() - before, kBytes / 4);

  const api::Results results = session.run({input});
  EXPECT_NEAR(resident_bytes() - before, kBytes, kBytes / 2.0);
}

TEST(ApiMemory, AWarmRunOfAPackedModelAllocatesNothing) {
  const std::string bytes = compiled(kLookup);
  api::ModelOptions options;
  options.pack_weights = 1;
  api::Session session(api::Model::load_memory(bytes.data(), bytes.size(), options));
  const Integers ids{1, 2};
  Floats y = look_up(session, ids);
  const std::vector inputs{api::view(ids.data(), {2})};
  const std::vector outputs{api::view(y.data(), {2, kLookupWidth})};
  const std::int64_t before = heap().allocations;
  ASSERT_GT(before, 0);
  session.run_into(inputs, outputs);
  EXPECT_EQ(heap().allocations, before);
}

// Calls `call` with its first allocation failing, then its second, and so on until it succeeds.
template <typename Call>
void survives_each_failure(const Call& call) {
  for (std::int64_t failing = 1;; ++failing) {
    heap().fails_after = failing;
    const mxc_status status = call();
    if (heap().fails_after.exchange(0) > 0 || status == MXC_OK) {
      ASSERT_EQ(status, MXC_OK) << mxc_last_error();
      ASSERT_GT(failing, 1);
      return;
    }
    ASSERT_TRUE(failed(status, "memory", MXC_NO_RESOURCE)) << "at allocation " << failing;
  }
}

TEST(ApiMemory, EveryAllocationMayFail) {
  const TemporaryDirectory folder;
  const std::string bytes = compiled(kLookup);
  const std::string path = folder.write("model.mxc", bytes);
  const Integers ids{4, 5, 6};
  const mxc_tensor input = api::view(ids.data(), {3});
  mxc_model* model = nullptr;
  mxc_session* session = nullptr;
  mxc_results* results = nullptr;
  mxc_tensor output{};

  survives_each_failure([&] { return mxc_model_load(path.c_str(), nullptr, &model); });
  const api::Model from_file(model);
  survives_each_failure(
      [&] { return mxc_model_load_memory(bytes.data(), bytes.size(), nullptr, &model); });
  const api::Model from_memory(model);
  survives_each_failure([&] { return mxc_model_output_shapes(model, &input, 1, &output, 1); });
  survives_each_failure([&] { return mxc_session_create(model, nullptr, &session); });
  const api::Session own_session(session);
  survives_each_failure([&] {
    return mxc_session_run_allocating(session, nullptr, &input, 1, MXC_HOST_MEMORY, &results);
  });
  const api::Results own_results(results);
  EXPECT_TRUE(is_lookup_of(floats_of(own_results.at(0)), ids));
}

}  // namespace
}  // namespace mxc::testing
