// Running, cancelling and threads, through the C API.
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <functional>
#include <numeric>
#include <optional>
#include <thread>

#include "test/api/models.h"

namespace mxc::testing {
namespace {

// Its options call `callback` between the steps of a run.
api::RunOptions asking(std::function<bool()>& callback) {
  api::RunOptions options;
  options.context = &callback;
  options.should_stop = [](void* context) {
    return (*static_cast<std::function<bool()>*>(context))() ? 1 : 0;
  };
  return options;
}

class ApiRun : public ::testing::Test {
 protected:
  mxc_status run(const mxc_run_options* options = nullptr) {
    return mxc_session_run(session_.get(), options, &input_, 1, &output_, 1);
  }

  // Every test ends with a good run.
  void TearDown() override {
    y_.assign(y_.size(), 0);
    session_.run_into({api::view(x_.data(), {2, 3})}, {api::view(y_.data(), {2, 3})});
    EXPECT_EQ(y_, (Floats{-1, -2, -3, -4, -5, -6}));
  }

  api::Model model_ = model_of(kNegation);
  api::Session session_{model_};
  Floats x_{1, 2, 3, 4, 5, 6};
  Floats y_ = Floats(6);
  mxc_tensor input_ = api::view(x_.data(), {2, 3});
  mxc_tensor output_ = api::view(y_.data(), {2, 3});
};

TEST_F(ApiRun, TakesEmptyAndMisalignedTensors) {
  session_.run_into({api::view<float>(nullptr, {0, 3})}, {api::view<float>(nullptr, {0, 3})});
  std::array<std::byte, 64> bytes{};
  input_.data = std::memcpy(&bytes[1], x_.data(), 24);
  output_.data = &bytes[27];
  EXPECT_EQ(run(), MXC_OK);
  std::memcpy(y_.data(), output_.data, 24);
  EXPECT_EQ(y_, (Floats{-1, -2, -3, -4, -5, -6}));
}

TEST_F(ApiRun, NamesABadTensor) {
  const std::vector<std::function<void(mxc_tensor&)>> faults = {
      [](mxc_tensor& tensor) { tensor.data = nullptr; },
      [](mxc_tensor& tensor) { tensor.dtype = 0; },
      [](mxc_tensor& tensor) { tensor.dtype = MXC_I32; },
      [](mxc_tensor& tensor) { tensor.rank = -1; },
      [](mxc_tensor& tensor) { tensor.rank = 1; },
      [](mxc_tensor& tensor) { tensor.rank = MXC_MAX_RANK + 1; },
      [](mxc_tensor& tensor) { tensor.shape[0] = -2; },
      [](mxc_tensor& tensor) { tensor.shape[0] = INT64_MAX; },
      [](mxc_tensor& tensor) { tensor.memory = MXC_CUDA_MEMORY; },
      [](mxc_tensor& tensor) { tensor.memory = 9; },
      [](mxc_tensor& tensor) { tensor.flags = 2; },
  };
  for (std::size_t i = 0; i < faults.size(); ++i) {
    for (mxc_tensor* tensor : {&input_, &output_}) {
      const mxc_tensor good = *tensor;
      faults[i](*tensor);
      EXPECT_TRUE(failed(run(), tensor == &input_ ? "input \"x\"" : "output \"y\"")) << i;
      *tensor = good;
    }
  }
}

TEST_F(ApiRun, RefusesAnOutputThatItMustNotWrite) {
  output_.flags = MXC_READ_ONLY;
  EXPECT_TRUE(failed(run(), "output \"y\": it is read-only"));
  output_ = api::view(y_.data(), {3, 2});
  EXPECT_TRUE(failed(run(), "output \"y\""));
  output_ = input_;
  EXPECT_TRUE(failed(run(), "overlap"));
  EXPECT_EQ(y_, Floats(6));
}

TEST_F(ApiRun, RefusesBadArguments) {
  mxc_session* session = session_.get();
  EXPECT_TRUE(failed(mxc_session_run(nullptr, nullptr, &input_, 1, &output_, 1), "`session`"));
  EXPECT_TRUE(failed(mxc_session_run(session, nullptr, nullptr, 1, &output_, 1), "`inputs`"));
  EXPECT_TRUE(failed(mxc_session_run(session, nullptr, &input_, 1, nullptr, 1), "`outputs`"));
  EXPECT_TRUE(failed(mxc_session_run(session, nullptr, &input_, SIZE_MAX, &output_, 1), "count"));
  EXPECT_TRUE(failed(mxc_session_run(session, nullptr, &input_, 1, &output_, 0), "count"));
  const mxc_run_options streamed{.size = sizeof streamed, .cuda_stream = &input_};
  EXPECT_TRUE(failed(run(&streamed), "runs on the CPU"));

  mxc_results* results = nullptr;
  const auto allocate = [&](mxc_session* on, mxc_memory memory, mxc_results** to) {
    return mxc_session_run_allocating(on, nullptr, &input_, 1, memory, to);
  };
  EXPECT_TRUE(failed(allocate(nullptr, MXC_HOST_MEMORY, &results), "`session`"));
  EXPECT_TRUE(failed(allocate(session, MXC_HOST_MEMORY, nullptr), "`results`"));
  EXPECT_TRUE(failed(allocate(session, MXC_CUDA_MEMORY, &results), "runs on the CPU"));
  EXPECT_TRUE(failed(allocate(session, -1, &results), "no mxc_memory"));

  const api::Results good = session_.run({input_});
  EXPECT_TRUE(failed(mxc_results_get(nullptr, 0, &output_), "`results`"));
  EXPECT_TRUE(failed(mxc_results_get(good.get(), 0, nullptr), "`tensor`"));
  EXPECT_TRUE(failed(mxc_results_get(good.get(), 1, &output_), "`index` is 1"));
  EXPECT_EQ(mxc_session_cancel(nullptr), 0);
  mxc_results_release(nullptr);
  mxc_session_release(nullptr);
}

TEST_F(ApiRun, RefusesBadSessionOptions) {
  mxc_session* session = nullptr;
  const auto create = [&](mxc_session_options options) {
    options.size = sizeof options;
    return mxc_session_create(model_.get(), &options, &session);
  };
  EXPECT_TRUE(failed(create({.threads = -1}), "threads"));
  EXPECT_TRUE(failed(create({.threads = INT32_MAX}), "threads"));
  EXPECT_TRUE(failed(create({.cached_shapes = -1}), "cached_shapes"));
  EXPECT_TRUE(failed(create({.memory_limit = -1}), "memory_limit"));
  EXPECT_TRUE(failed(mxc_session_create(nullptr, nullptr, &session), "`model`"));
  EXPECT_TRUE(failed(mxc_session_create(model_.get(), nullptr, nullptr), "`session`"));
}

TEST_F(ApiRun, ChangesItsThreads) {
  EXPECT_GE(session_.threads(), 1);
  session_.set_threads(3);
  EXPECT_TRUE(failed(mxc_session_set_threads(session_.get(), -1), "threads"));
  EXPECT_EQ(session_.threads(), 3);
  std::int32_t threads = 0;
  EXPECT_TRUE(failed(mxc_session_set_threads(nullptr, 1), "`session`"));
  EXPECT_TRUE(failed(mxc_session_get_threads(nullptr, &threads), "`session`"));
  EXPECT_TRUE(failed(mxc_session_get_threads(session_.get(), nullptr), "`threads`"));
}

TEST_F(ApiRun, IsCancelledFromAnotherThread) {
  EXPECT_FALSE(session_.cancel());
  EXPECT_EQ(run(), MXC_OK);
  std::function<bool()> cancel = [&] {
    std::jthread([&] { EXPECT_TRUE(session_.cancel()); }).join();
    return false;
  };
  const api::RunOptions options = asking(cancel);
  EXPECT_TRUE(failed(run(&options), "cancelled", MXC_CANCELLED));
}

TEST_F(ApiRun, RefusesASecondRunMeanwhile) {
  int attempts = 0;
  std::function<bool()> intrude = [&] {
    std::jthread([&] { EXPECT_EQ(run(), MXC_BAD_INPUT); }).join();
    ++attempts;
    return false;
  };
  const api::RunOptions options = asking(intrude);
  EXPECT_EQ(run(&options), MXC_OK);
  EXPECT_GT(attempts, 0);
}

TEST_F(ApiRun, LetsNoExceptionOfACallbackThrough) {
  std::function<bool()> raise = []() -> bool { throw std::logic_error("from the callback"); };
  const api::RunOptions options = asking(raise);
  EXPECT_TRUE(failed(run(&options), "from the callback", MXC_INTERNAL_ERROR));
}

TEST(ApiSession, StopsInsideALoop) {
  api::Session session(model_of(R"(graph(%go: bool[], %x: f32[]) {
    %y = while %go, %x region(%v: f32[]) { %w = neg %v  yield %go, %w }
    yield %y })"));
  const bool go = true;
  const float x = 1;
  const std::vector inputs{api::view(&go, {}), api::view(&x, {})};
  int questions = 0;
  std::function<bool()> stop = [&] { return ++questions == 100; };
  const api::RunOptions options = asking(stop);
  mxc_results* results = nullptr;
  EXPECT_TRUE(failed(mxc_session_run_allocating(session.get(), &options, inputs.data(), 2,
                                                MXC_HOST_MEMORY, &results),
                     "cancelled", MXC_CANCELLED));
  EXPECT_EQ(results, nullptr);
  EXPECT_EQ(questions, 100);
}

TEST(ApiSession, AllocatesOutputsThatOutliveIt) {
  const Floats x{1, -2, 3};
  std::vector<api::Results> all;
  {
    api::Session session(model_of(kPrefix));
    for (const std::int64_t size : {2, 0}) {
      all.push_back(session.run({api::view(x.data(), {3}), api::view(&size, {1})}));
    }
  }
  EXPECT_EQ(floats_of(all[0].at(0)), (Floats{-1, 2}));
  EXPECT_EQ(floats_of(all[0].at(1)), (Floats{1, 2, 3}));
  EXPECT_EQ(shape_of(all[1].at(0)), Integers{0});
}

TEST(ApiSession, NamesTheInputWithABadIndex) {
  api::Session session(model_of(kLookup));
  EXPECT_THROW(look_up(session, {64}), api::Error);
  EXPECT_TRUE(failed(MXC_BAD_INPUT, "input \"ids\""));
  EXPECT_TRUE(is_lookup_of(look_up(session, {5}), {5}));
}

TEST(ApiSession, KeepsToItsMemoryLimit) {
  api::SessionOptions options;
  options.memory_limit = 1 << 20;
  api::Session session(model_of(kLookup), options);
  const Integers ids(10'000);
  const mxc_tensor input = api::view(ids.data(), {std::ssize(ids)});
  mxc_results* results = nullptr;
  EXPECT_TRUE(failed(
      mxc_session_run_allocating(session.get(), nullptr, &input, 1, MXC_HOST_MEMORY, &results),
      "limit", MXC_NO_RESOURCE));
  EXPECT_TRUE(is_lookup_of(look_up(session, {5}), {5}));
}

TEST(ApiSession, EightThreadsGetTheAnswersOfOne) {
  constexpr int kLengths = 64;
  const auto ids_of = [](int length) {
    Integers ids(length);
    std::iota(ids.rbegin(), ids.rend(), 0);
    return ids;
  };
  api::Session alone(model_of(kLookup));
  std::vector<Floats> expected(kLengths);
  for (int length = 0; length < kLengths; ++length) {
    expected[length] = look_up(alone, ids_of(length));
  }

  const api::Model model = model_of(kLookup);
  std::array<std::jthread, 8> threads;
  for (int first = 0; std::jthread& thread : threads) {
    thread = std::jthread([&, first = first++] {
      api::SessionOptions options;
      options.threads = 1 + (first % 2);
      options.cached_shapes = 4;
      api::Session session(model, options);
      for (int run = 0; run < 200; ++run) {
        const int length = (first + (7 * run)) % kLengths;
        ASSERT_EQ(look_up(session, ids_of(length)), expected[length]);
      }
    });
  }
}

}  // namespace
}  // namespace mxc::testing
