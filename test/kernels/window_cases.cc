// Convolution and pooling.
#include <fmt/format.h>

#include "test/kernels/suite.h"

namespace mxc::testing {
namespace {

std::string window(const char* strides, const char* dilations, const char* before,
                   const char* after) {
  return fmt::format("strides = [{}], dilations = [{}], pads_before = [{}], pads_after = [{}]",
                     strides, dilations, before, after);
}

struct Convolution {
  const char* name;
  const char* image;  // Its shape, after a batch of n.
  const char* weight;
  std::int64_t filters;
  std::string window;
  const char* more = "groups = 1";
};

std::vector<Convolution> convolutions() {
  const std::string plain = window("1, 1", "1, 1", "0, 0", "0, 0");
  const std::string same = window("1, 1", "1, 1", "1, 1", "1, 1");
  return {
      {"pointwise", "9, 7, 13", "35, 13, 1, 1", 35, plain},
      {"pointwise_strided", "9, 7, 13", "16, 13, 1, 1", 16, window("2, 2", "1, 1", "0, 0", "0, 0")},
      {"pointwise_padded", "3, 4, 5", "6, 5, 1, 1", 6, window("1, 1", "1, 1", "2, 0", "0, 1")},
      {"same", "11, 13, 5", "70, 5, 3, 3", 70, same},
      {"many_tiles", "29, 30, 19", "21, 19, 3, 3", 21, same},
      {"few_tiles", "6, 5, 32", "150, 32, 3, 3", 150, same},
      {"large_filters", "3, 4, 128", "130, 128, 3, 3", 130, same},
      {"uneven_pads", "7, 9, 8", "1, 8, 3, 3", 1, window("1, 1", "1, 1", "0, 5", "2, 0")},
      {"one_pixel", "1, 1, 7", "1, 7, 3, 3", 1, same},
      {"stem", "21, 18, 3", "20, 3, 7, 7", 20, window("2, 2", "1, 1", "3, 3", "3, 3")},
      {"deep", "5, 5, 130", "9, 130, 3, 3", 9, window("2, 2", "1, 1", "1, 1", "1, 1")},
      {"dilated", "12, 11, 4", "6, 4, 2, 3", 6, window("1, 3", "3, 2", "4, 1", "0, 2")},
      {"line", "17, 4", "5, 4, 3", 5, window("2", "1", "1", "0")},
      {"volume", "4, 5, 6, 3", "5, 3, 2, 3, 2", 5,
       window("1, 2, 1", "2, 1, 1", "1, 1, 0", "0, 1, 1")},
      {"no_channels", "3, 3, 0", "4, 0, 3, 3", 4, same},
      {"grouped", "7, 6, 6", "9, 2, 3, 3", 9, same, "groups = 3"},
      {"grouped_line", "9, 32", "32, 16, 4", 32, window("1", "2", "7", "2"), "groups = 2"},
      {"grouped_in_parts", "5, 4, 54", "66, 9, 3, 3", 66, same, "groups = 6"},
      {"transposed_in_parts", "3, 4, 40", "40, 9, 2, 3", 36, window("2, 1", "1, 1", "0, 1", "0, 0"),
       "groups = 4, transposed = true"},
      {"depthwise", "9, 8, 24", "24, 1, 3, 3", 24, window("2, 1", "1, 1", "1, 1", "1, 1"),
       "groups = 24"},
      {"depthwise_odd", "7, 13, 77", "77, 1, 5, 3", 77, window("1, 2", "1, 1", "2, 0", "3, 4"),
       "groups = 77"},
      {"depthwise_dilated_line", "23, 3", "3, 1, 4", 3, window("1", "3", "9", "0"), "groups = 3"},
      {"depthwise_volume", "3, 4, 6, 9", "9, 1, 2, 3, 2", 9,
       window("1, 2, 1", "2, 1, 1", "1, 1, 0", "0, 1, 1"), "groups = 9"},
      {"depthwise_one_pixel", "1, 1, 2", "2, 1, 3, 3", 2, same, "groups = 2"},
      {"depthwise_multiplied", "5, 4, 3", "6, 1, 3, 3", 6, same, "groups = 3"},
      {"grouped_pointwise", "9, 8, 10", "70, 5, 1, 1", 70, plain, "groups = 2"},
      {"grouped_no_channels", "3, 3, 0", "4, 0, 3, 3", 4, same, "groups = 2"},
      {"grouped_narrow", "9, 10, 32", "32, 4, 3, 3", 32, window("2, 1", "1, 2", "1, 2", "1, 0"),
       "groups = 8"},
      {"grouped_wide_volume", "2, 3, 4, 140", "134, 70, 2, 3, 2", 134,
       window("1, 2, 1", "2, 1, 1", "1, 1, 0", "0, 1, 1"), "groups = 2"},
      {"transposed_depthwise", "9, 8, 5", "5, 1, 4, 4", 5, window("2, 2", "1, 1", "1, 1", "1, 1"),
       "groups = 5, transposed = true"},
      {"transposed_wide_groups", "70, 15", "15, 23, 5", 69, window("3", "2", "4", "0"),
       "groups = 3, transposed = true"},
      {"transposed_groups_extended", "3, 4, 6", "6, 5, 2, 3", 10,
       window("2, 2", "1, 1", "-1, 0", "0, -3"), "groups = 2, transposed = true"},
      {"transposed_no_channels", "3, 3, 0", "0, 2, 3, 3", 4, same, "groups = 2, transposed = true"},
      {"transposed", "5, 4, 16", "16, 8, 2, 2", 8, window("2, 2", "1, 1", "0, 0", "0, 0"),
       "groups = 1, transposed = true"},
      {"transposed_trimmed", "5, 4, 6", "6, 2, 3, 3", 4, window("2, 3", "1, 2", "1, 2", "0, 1"),
       "groups = 2, transposed = true"},
      {"transposed_overlapping", "15, 14, 6", "6, 19, 4, 3", 19,
       window("2, 1", "1, 3", "1, 4", "2, 0"), "groups = 1, transposed = true"},
      {"transposed_long_line", "301, 3", "3, 9, 7", 9, window("4", "2", "3", "1"),
       "groups = 1, transposed = true"},
      {"transposed_extended", "5, 4, 3", "3, 5, 3, 3", 5, window("2, 2", "1, 1", "0, 0", "-1, -1"),
       "groups = 1, transposed = true"},
  };
}

// The second node takes the first one's result as its residual; the last has a variable weight.
KernelCase convolution_case(const Convolution& it) {
  return {.name = it.name,
          .arguments = fmt::format("%x: f32[n, {}], %b: f32[{}], %v: f32[{}]", it.image, it.filters,
                                   it.weight),
          .body = fmt::format(R"(%w = constant f32[{0}] random(1, -0.3, 0.3)
                                 %0 = convolve %x, %w {{{1}, {2}}}
                                 %1 = conv %x, %w, %b, %0 {{{1}, {2}, activation = relu, winograd = true}}
                                 %2 = conv %x, %w, %b {{{1}, {2}, activation = gelu, winograd = true}}
                                 %small = mul %v, 0.1
                                 %3 = conv %x, %small, %b {{{1}, {2}, activation = silu}}
                                 yield %0, %1, %2, %3)",
                              it.weight, it.window, it.more),
          .sizes = sizes_of_n({0, 1, 3}),
          .tolerance = 3e-5};
}

KernelCases convolution_cases() {
  KernelCases cases;
  for (const Convolution& convolution : convolutions()) {
    cases.push_back(convolution_case(convolution));
  }
  cases.push_back({"transposed_beyond_its_reach", "%x: f32[n, 3, 2, 4, 5]",
                   fmt::format(R"(%w = constant f32[5, 3, 3, 1, 2] random(1)
                       %y = convolve %x, %w {{{}, groups = 1, transposed = true}}  yield %y)",
                               window("2, 3, 3", "1, 1, 1", "1, 0, -1", "-4, 0, 0")),
                   sizes_of_n({1, 2})});
  cases.push_back({"grouped_at_many_sizes", "%x: f32[1, n, n, 128]",
                   fmt::format(R"(%w = constant f32[128, 64, 3, 3] random(1, -0.05, 0.05)
                       %y = convolve %x, %w {{{}, groups = 2}}  yield %y)",
                               window("1, 1", "1, 1", "1, 1", "1, 1")),
                   sizes_of_n({1, 28, 7, 14, 2})});
  for (const int groups : {1, 2, 32}) {
    cases.push_back({fmt::format("special_values_in_{}_groups", groups), "%x: f32[n, 9, 9, 32]",
                     fmt::format(R"(%w = constant f32[32, {}, 3, 3] random(1, -0.1, 0.1)
                         %y = conv %x, %w {{{}, groups = {}, activation = relu, winograd = true}}
                         yield %y)",
                                 32 / groups, window("1, 1", "1, 1", "1, 1", "1, 1"), groups),
                     sizes_of_n({1, 4}), Inputs::kSomeSpecial, 3e-5});
  }
  return cases;
}

// The image is a resized part, a part as it is, an empty part, and another resized one.
KernelCases joined_cases() {
  KernelCases cases;
  const auto add = [&](const char* name, const char* taps, const std::string& attributes) {
    cases.push_back(
        {name,
         "%a: f32[n, 3, 5, 11], %b: f32[n, h, 13, 19], %c: f32[n, h, 13, 0], %bias: f32[21]",
         fmt::format(R"(%w = constant f32[21, 41, {}] random(1, -0.2, 0.2)
             %y = joined_conv %a, %w, %bias, none, %b, %c, %a
                 {{shape = [n, h, 13, 41], resized = [0, 3], groups = 1, activation = relu, {}}}
             yield %y)",
                     taps, attributes),
         {{{"n", 0}, {"h", 6}}, {{"n", 1}, {"h", 1}}, {{"n", 2}, {"h", 14}}},
         Inputs::kOrdinary,
         3e-5});
  };
  const std::string same = window("1, 1", "1, 1", "1, 1", "1, 1");
  add("pointwise", "1, 1", window("1, 1", "1, 1", "0, 0", "0, 0"));
  add("strided", "2, 3", "rounding = ceil, " + window("1, 2", "1, 2", "1, 0", "0, 3"));
  add("winograd", "3, 3", "coordinates = asymmetric, rounding = floor, winograd = true, " + same);
  cases.push_back(cases.back());
  cases.back().name = "winograd_with_special_values";
  cases.back().inputs = Inputs::kSomeSpecial;
  cases.push_back({"line", "%x: f32[2, 5, 3], %length: f32[n]",
                   fmt::format(R"(%w = constant f32[4, 3, 3] random(1)
                       %y = joined_conv %x, %w {{shape = [2, n, 3], resized = [0], groups = 1, {}}}
                       yield %y)",
                               window("1", "1", "1", "1")),
                   sizes_of_n({1, 5, 12})});
  cases.push_back({"volume", "%x: f32[n, 2, 3, 2, 3], %skip: f32[n, 4, 5, 3, 2]",
                   fmt::format(R"(%w = constant f32[4, 5, 2, 3, 2] random(1)
                       %y = joined_conv %skip, %w, none, none, %x
                           {{shape = [n, 4, 5, 3, 5], resized = [1], groups = 1, {}}}
                       yield %y)",
                               window("1, 2, 1", "2, 1, 1", "1, 1, 0", "0, 1, 1")),
                   sizes_of_n({1, 2})});
  return cases;
}

// Three quarters of the image are zeros, which a kernel may skip.
KernelCases rectified_cases() {
  KernelCases cases;
  const auto add = [&](const char* name, int channels, int taps, const char* elements,
                       Inputs inputs) {
    cases.push_back(
        {name, fmt::format("%x: f32[1, n, {}], %b: f32[149]", channels),
         fmt::format(R"(%w = constant f32[149, {0}, {1}] {2}
                         %lowered = sub %x, 1.0
                         %sparse = relu %lowered
                         %0 = conv %sparse, %w {{{3}, groups = 1, activation = tanh}}
                         %1 = conv %sparse, %w, %b, %0 {{{3}, groups = 1, activation = relu}}
                         yield %0, %1)",
                     channels, taps, elements, window("1", "1", taps > 1 ? "1" : "0", "0")),
         sizes_of_n({taps, 13, channels < 100 ? 141 : 40}), inputs, 3e-5});
  };
  add("pointwise", 77, 1, "random(1, -0.1, 0.1)", Inputs::kOrdinary);
  add("one_channel", 1, 1, "random(1)", Inputs::kOrdinary);
  add("deep", 270, 3, "random(1, -0.1, 0.1)", Inputs::kOrdinary);
  add("special_values", 64, 1, "random(1, -0.1, 0.1)", Inputs::kSomeSpecial);
  add("infinite_weights", 9, 1, "splat(inf)", Inputs::kOrdinary);
  return cases;
}

KernelCases pool_cases() {
  KernelCases cases;
  for (const char* kind : {"max", "mean", "padded_mean"}) {
    const auto add = [&](const char* name, const char* image, const std::string& attributes) {
      cases.push_back({fmt::format("{}_{}", kind, name), fmt::format("%x: f32[n, {}]", image),
                       fmt::format("%y = pool %x {{kind = {}, {}}}  yield %y", kind, attributes),
                       sizes_of_n({0, 1, 3}), Inputs::kSomeSpecial});
    };
    add("image", "15, 12, 19", "taps = [3, 3], " + window("2, 2", "1, 1", "1, 1", "1, 1"));
    add("ceil_mode", "8, 2, 1",
        "taps = [3, 3], ceil_mode = true, " + window("3, 3", "1, 1", "1, 1", "1, 1"));
    add("dilated_line", "14, 8", "taps = [3], ceil_mode = true, " + window("2", "2", "2", "1"));
    add("volume", "4, 5, 3, 2",
        "taps = [2, 2, 3], " + window("1, 2, 1", "1, 1, 1", "0, 1, 1", "1, 0, 1"));
  }
  for (const char* dtype : {"i8", "u8"}) {
    cases.push_back({fmt::format("max_of_{}", dtype), fmt::format("%x: {}[n, 7, 6, 5]", dtype),
                     fmt::format("%y = pool %x {{kind = max, taps = [3, 2], {}}}  yield %y",
                                 window("2, 1", "1, 1", "1, 0", "1, 1")),
                     sizes_of_n({0, 1, 3}), Inputs::kAllSpecial});
  }
  return cases;
}

MXC_KERNEL_CASES(Convolutions, convolution_cases());
MXC_KERNEL_CASES(JoinedConvolutions, joined_cases());
MXC_KERNEL_CASES(RectifiedConvolutions, rectified_cases());
MXC_KERNEL_CASES(Pools, pool_cases());

}  // namespace
}  // namespace mxc::testing
