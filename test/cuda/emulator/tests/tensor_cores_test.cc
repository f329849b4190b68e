#include <bit>
#include <cmath>
#include <limits>

#include "kernels/cuda/simt/collectives.cuh"
#include "kernels/cuda/simt/numbers.cuh"
#include "test/cuda/emulator/fragments.h"
#include "test/cuda/emulator/tests/fixture.h"

namespace mxc::cuda {
namespace {

using emulator::is_error;
using emulator::succeeds;
using emulator::tabulate;

// The manual gives each place from a lane's group, its place in the group, and the value's number.
template <typename Formula>
void expect_places(const emulator::Places& places, int values, const Formula& formula) {
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < values; ++i) {
      ASSERT_EQ(places[lane][i], formula(lane / 4, lane % 4, i)) << "lane " << lane << ", " << i;
    }
  }
}

int in_16_rows(int row, int column) { return row + (16 * column); }
int in_b(int k, int column) { return column + (8 * k); }

TEST(Fragments, ProductsAgreeWithThePtxManual) {
  const emulator::ProductLayout& half = emulator::product_layout(2);
  expect_places(half.a, 8, [](int group, int thread, int i) {
    return in_16_rows(i % 4 < 2 ? group : group + 8, (thread * 2) + (i % 2) + (i < 4 ? 0 : 8));
  });
  expect_places(half.b, 4, [](int group, int thread, int i) {
    return in_b((thread * 2) + (i % 2) + (i < 2 ? 0 : 8), group);
  });

  const emulator::ProductLayout& tf32 = emulator::product_layout(4);
  expect_places(tf32.a, 4, [](int group, int thread, int i) {
    return in_16_rows(i % 2 == 0 ? group : group + 8, i < 2 ? thread : thread + 4);
  });
  expect_places(tf32.b, 2, [](int group, int thread, int i) {
    return in_b(i == 0 ? thread : thread + 4, group);
  });

  const emulator::ProductLayout& int8 = emulator::product_layout(1);
  expect_places(int8.a, 16, [](int group, int thread, int i) {
    return in_16_rows(i % 8 < 4 ? group : group + 8, (thread * 4) + (i % 4) + (i < 8 ? 0 : 16));
  });
  expect_places(int8.b, 8, [](int group, int thread, int i) {
    return in_b((thread * 4) + (i % 4) + (i < 4 ? 0 : 16), group);
  });

  for (const emulator::ProductLayout* layout : {&half, &tf32, &int8}) {
    expect_places(layout->sums, 4, [](int group, int thread, int i) {
      return in_16_rows(i < 2 ? group : group + 8, (thread * 2) + (i % 2));
    });
  }
}

TEST(Fragments, MatrixLoadsAgreeWithThePtxManual) {
  for (const int matrices : {1, 2, 4}) {
    for (const bool transposed : {false, true}) {
      expect_places(emulator::matrix_load_layout(matrices, transposed), 2 * matrices,
                    [&](int group, int thread, int i) {
                      const int other = (thread * 2) + (i % 2);
                      return (i / 2 * 64) +
                             (transposed ? (other * 8) + group : (group * 8) + other);
                    });
    }
  }
}

// Rows of 32 bytes: 16 of a, and 8 of the transpose of b.
template <typename Sum>
struct Product {
  const void* a = nullptr;
  const void* b = nullptr;
  Sum* sums = nullptr;  // [16, 8]
  bool planted = false;
};

template <typename A, typename B, typename Sum>
__global__ void multiply_tile(Product<Sum> p) {
  const std::ptrdiff_t lane = lane_index();
  std::byte* a_tile = shared_memory();
  std::byte* b_tile = a_tile + 512;
  copy_async<16>(a_tile + (16 * lane), static_cast<const std::byte*>(p.a) + (16 * lane));
  copy_async<8>(b_tile + (8 * lane), static_cast<const std::byte*>(p.b) + (8 * lane));
  commit_copies();
  wait_for_copies<0>();
  sync_warp();
  Fragment<4> a = load_matrices<4>(a_tile + (lane % 16 * 32) + (lane / 16 * 16));
  const Fragment<2> b = load_matrices<2>(b_tile + (lane % 8 * 32) + (lane / 8 * 16));
  if (p.planted) {
    std::swap(a[1], a[2]);
  }
  Sum* first = p.sums + (lane / 4 * 8) + (lane % 4 * 2);
  Accumulator<Sum> sums{load(first), load(first + 1), load(first + 64), load(first + 65)};
  multiply_accumulate<A, B>(sums, a, b);
  for (int i = 0; i < 4; ++i) {
    store(first + (i < 2 ? 0 : 64) + (i % 2), sums[i]);
  }
}

class TensorCores : public emulator::EmulatorTest {
 protected:
  template <typename A, typename B, typename Sum, typename StoredA, typename StoredB>
  std::vector<Sum> multiply(const std::vector<StoredA>& a, const std::vector<StoredB>& b, Sum start,
                            bool planted = false) {
    const Product<Sum> product{.a = upload(a),
                               .b = upload(b),
                               .sums = upload(std::vector<Sum>(128, start)),
                               .planted = planted};
    EXPECT_TRUE(succeeds(run(multiply_tile<A, B, Sum>, {.shared_bytes = 768}, product)));
    return download(product.sums, 128);
  }

  // With whole numbers in [-128, 127], or [0, 255] if unsigned, which every type holds exactly.
  template <typename A, typename B, typename Sum, typename StoredA = A, typename StoredB = B>
  void expect_product() {
    constexpr int kDepth = 32 / sizeof(StoredA);
    const auto a = [](int i) { return (i * 37 % 251) - (std::is_unsigned_v<A> ? 0 : 128); };
    const auto b = [](int i) { return (i * 59 % 241) - (std::is_unsigned_v<B> ? 0 : 128); };
    const std::vector expected = tabulate(128, [&](int i) {
      int sum = 7;
      for (int k = 0; k < kDepth; ++k) {
        sum += a((i / 8 * kDepth) + k) * b((i % 8 * kDepth) + k);
      }
      return static_cast<Sum>(sum);
    });
    const auto left = tabulate(16 * kDepth, [&](int i) { return convert<StoredA>(a(i)); });
    const auto right = tabulate(8 * kDepth, [&](int i) { return convert<StoredB>(b(i)); });
    EXPECT_EQ((multiply<A, B>(left, right, Sum{7})), expected);
    EXPECT_NE((multiply<A, B>(left, right, Sum{7}, /*planted=*/true)), expected);
  }

  template <typename T>
  static T convert(int x) {
    return from_float<T>(static_cast<float>(x));
  }
};

TEST_F(TensorCores, MultiplyEachTypeAndShowAWrongFragmentIndex) {
  expect_product<Half, Half, float>();
  expect_product<BFloat, BFloat, float>();
  expect_product<Tf32, Tf32, float, float, float>();
  expect_product<std::int8_t, std::int8_t, std::int32_t>();
  expect_product<std::uint8_t, std::int8_t, std::int32_t>();
  expect_product<std::int8_t, std::uint8_t, std::int32_t>();
  expect_product<std::uint8_t, std::uint8_t, std::int32_t>();
}

TEST_F(TensorCores, Tf32OperandsLoseTheirLowBits) {
  const std::vector a(128, 1.0f + 0x1p-10f + 0x1.8p-11f);
  EXPECT_EQ((multiply<Tf32, Tf32>(a, std::vector(64, 1.0f), 0.0f)),
            std::vector(128, 8.0f + 0x1p-7f));
}

TEST_F(TensorCores, FloatSumsAreTruncatedAndIntegerSumsWrap) {
  EXPECT_EQ((multiply<Tf32, Tf32>(std::vector(128, 0x1.cp-27f), std::vector(64, 1.0f), 1.0f)),
            std::vector(128, 1.0f));
  using Limits = std::numeric_limits<std::int32_t>;
  EXPECT_EQ((multiply<std::int8_t, std::int8_t>(std::vector<std::int8_t>(512, 1),
                                                std::vector<std::int8_t>(256, 1), Limits::max())),
            std::vector(128, Limits::min() + 31));
}

__global__ void transpose(std::uint32_t* output) {
  const int lane = lane_index();
  auto* tile = reinterpret_cast<std::uint16_t*>(shared_memory());
  store(tile + lane, static_cast<std::uint16_t>(lane));
  store(tile + 32 + lane, static_cast<std::uint16_t>(32 + lane));
  sync_warp();
  store(output + lane, load_matrices<1, true>(tile + (std::ptrdiff_t{8} * lane))[0]);
}

TEST_F(TensorCores, LoadAMatrixTransposed) {
  auto* output = allocate<std::uint32_t>(32);
  ASSERT_TRUE(succeeds(run(transpose, {.shared_bytes = 128}, output)));
  const auto element = [](int i) { return static_cast<std::uint16_t>((i % 8 * 8) + (i / 8)); };
  EXPECT_EQ(download(reinterpret_cast<std::uint16_t*>(output), 64), tabulate(64, element));
}

__global__ void multiply_in_lanes(int lanes) {
  if (lane_index() < lanes) {
    Accumulator<float> sums{};
    multiply_accumulate<Half>(sums, {}, {});
  }
}

TEST_F(TensorCores, NeedEveryLane) {
  EXPECT_TRUE(succeeds(run(multiply_in_lanes, {}, 32)));
  EXPECT_TRUE(is_error(run(multiply_in_lanes, {}, 31), cudaErrorLaunchFailure, {"every lane"}));
}

// Every pair of neighbouring finite numbers, and the floats around their middle.
template <typename T>
void expect_nearest_even(std::uint16_t infinity) {
  for (std::uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const float low = to_float(T{bits});
    const float high = to_float(T{static_cast<std::uint16_t>(bits + 1)});
    const float middle = low + ((high - low) / 2);
    const auto narrow = [](float x) { return int{from_float<T>(x).bits}; };
    ASSERT_EQ((std::array{narrow(low), narrow(-low), narrow(std::nextafter(middle, low)),
                          narrow(middle), narrow(std::nextafter(middle, high))}),
              (std::array<int, 5>{bits, bits + 0x8000, bits, bits + (bits % 2), bits + 1}));
  }
  EXPECT_EQ(from_float<T>(std::numeric_limits<float>::max()).bits, infinity);
  EXPECT_EQ(to_float(from_float<T>(-kInfinity)), -kInfinity);
  EXPECT_TRUE(std::isnan(to_float(from_float<T>(std::bit_cast<float>(0x7f800001U)))));
}

TEST(Numbers, NarrowToTheNearestAndTiesToEven) {
  expect_nearest_even<Half>(0x7c00);
  expect_nearest_even<BFloat>(0x7f80);
  EXPECT_EQ(to_float(Half{0x0001}), 0x1p-24f);
  EXPECT_EQ(to_float(Half{0xc100}), -2.5f);
  EXPECT_EQ(to_float(to_half(65519.0f)), 65504.0f);
  EXPECT_EQ(to_float(to_half(65520.0f)), kInfinity);
  EXPECT_EQ(pack_pair<Half>(1.0f, -2.0f), 0xc0003c00);
  EXPECT_EQ(pack_pair<BFloat>(1.0f, -2.0f), 0xc0003f80);
}

TEST(Numbers, Tf32TiesGoAwayFromZeroAndTinyPowersAreZero) {
  EXPECT_EQ(std::bit_cast<float>(to_tf32(-1.0f - 0x1p-11f)), -1.0f - 0x1p-10f);
  EXPECT_EQ(std::bit_cast<float>(to_tf32(1.0f + 0x1p-12f)), 1.0f);
  EXPECT_EQ(std::bit_cast<float>(to_tf32(kInfinity)), kInfinity);
  EXPECT_EQ(fast_exp2(-126.0f), 0x1p-126f);
  EXPECT_EQ(fast_exp2(-127.0f), 0.0f);
}

}  // namespace
}  // namespace mxc::cuda
