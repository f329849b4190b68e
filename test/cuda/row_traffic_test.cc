// Which kernel takes ordinary norms, reductions and windows, and how it uses memory.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <string_view>

#include "ir/interpreter.h"
#include "ir/text/parser.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/device/gpu.h"
#include "runtime/session.h"
#include "test/cuda/emulator/emulator.h"
#include "test/support/tensors.h"

namespace mxc::testing {
namespace {

struct Workload {
  std::string_view kernel;
  std::string_view arguments;
  std::string_view body;  // It defines %y.
  std::size_t launches = 1;
  // Whether its first kernel gives each row a warp or less, as it should when rows abound.
  bool has_many_rows = false;
};

constexpr auto kWorkloads = std::to_array<Workload>({
    {"norm_rows<8, true>", "%x: f16[5, 768], %r: f16[5, 768], %g: f16[768]",
     "%y = layer_norm %x, %g, %g, %r {epsilon = 1e-5}"},
    {"norm_rows<8, true>", "%x: f16[230, 768]", "%y = layer_norm %x {epsilon = 1e-5}", 1, true},
    {"norm_rows<4, true>", "%x: f32[5, 512], %g: f32[512]",
     "%n = rms_norm %x, %g {epsilon = 1e-5}  %y = cast %n {dtype = f16}"},
    {"norm_rows<8, true>", "%ids: i64[2, 5], %table: f16[4, 128], %places: f16[5, 128]",
     R"(%w = gather %table, %ids {axis = 0}  %s = add %w, %places
        %y = layer_norm %s {epsilon = 1e-5})"},
    {"softmax_lines<8, true>", "%x: f16[9, 128]", "%y = softmax %x {axis = 1}"},
    {"reduce_columns<double, 4>", "%x: f16[2, 7, 7, 256]",
     "%y = reduce %x {kind = mean, axes = [1, 2]}"},
    {"reduce_rows<double, 4>", "%x: f32[1, 65536]", "%y = reduce %x {kind = max, axes = [1]}", 2},
    {"pool_pixels<Half, 8>", "%x: f16[1, 9, 9, 64]",
     R"(%y = pool %x {kind = max, taps = [3, 3], strides = [2, 2], dilations = [1, 1],
                      pads_before = [1, 1], pads_after = [1, 1]})"},
    {"depthwise_pixels<Half, 8>", "%x: f16[1, 7, 7, 96]",
     R"(%w = constant f16[96, 1, 3, 3] random(1, -0.3, 0.3)
        %y = conv %x, %w {groups = 96, strides = [1, 1], dilations = [1, 1],
                          pads_before = [1, 1], pads_after = [1, 1]})"},
    {"resize_blend<8, 2>", "%x: f16[1, 4, 4, 256]",
     "%y = resize %x {shape = [1, 8, 8, 256], mode = linear}"},
    {"resize_nearest", "%x: f16[1, 4, 4, 256]", "%y = resize %x {shape = [1, 8, 8, 256]}"},
});

TEST(RowTraffic, HasNoBankConflictsAndNoWastedSectors) {
  Random random(1);
  for (const Workload& workload : kWorkloads) {
    SCOPED_TRACE(workload.body);
    emulator::reset({.machine = emulator::Machine::kSm86, .count_traffic = true});
    const Module module =
        parse(fmt::format("graph({}) {{ {}  yield %y }}", workload.arguments, workload.body));
    Session session(
        std::make_shared<const Model>(clone(module), cuda::make_backend(cuda::open_gpu())));
    const Tensors inputs = random_inputs(module, {}, random);
    EXPECT_TRUE(
        close(session.run(inputs), interpret(module, inputs), 4 * machine_epsilon(DType::kF16)));

    const emulator::Counters counters = emulator::counters();
    ASSERT_EQ(counters.launches.size(), workload.launches);
    const emulator::Launch& launch = counters.launches.front();
    EXPECT_TRUE(launch.kernel.starts_with(workload.kernel)) << launch.kernel;
    EXPECT_EQ(launch.traffic().bank_conflicts(), 0) << counters.worst_lines();
    EXPECT_EQ(launch.traffic().wasted_sectors(), 0) << counters.worst_lines();
    if (workload.has_many_rows) {
      EXPECT_EQ(launch.shared_bytes, 0);
    }
  }
  emulator::reset();
}

}  // namespace
}  // namespace mxc::testing
