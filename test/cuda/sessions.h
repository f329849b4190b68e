// Sessions on the device under test.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string_view>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "runtime/session.h"
#include "test/cuda/device_under_test.h"
#include "test/support/tensors.h"

namespace mxc::testing {

// A kernel that can report a fault, a product of cuBLASLt, and a kernel of ours.
inline constexpr std::string_view kLookup = R"(graph(%ids: i64[n]) {
  %table = constant f32[4, 16] random(1)  %w = constant f32[16, 24] random(2, -0.2, 0.2)
  %x = gather %table, %ids {axis = 0} from "embed"
  %y = linear %x, %w {activation = tanh} from "project"
  yield %y })";

inline std::shared_ptr<const Model> cuda_model(std::string_view text,
                                               const cuda::BackendOptions& options = {}) {
  return std::make_shared<const Model>(parse(text),
                                       cuda::make_backend(device_under_test(), options));
}

inline ::testing::AssertionResult runs_right(Session& session, const Tensors& inputs,
                                             double tolerance = 1e-5) {
  return close(session.run(inputs), interpret(session.model().module(), inputs), tolerance);
}

// Runs a model of one symbol, `n`, that many times, on new inputs each time. The third run of a
// shape is the first that only replays.
inline ::testing::AssertionResult runs_right(Session& session, std::int64_t n, int runs = 1) {
  thread_local Random random(1);
  for (int run = 0; run < runs; ++run) {
    if (auto result =
            runs_right(session, random_inputs(session.model().module(), {{"n", n}}, random));
        !result) {
      return result << " in run " << run << " at n = " << n;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace mxc::testing
