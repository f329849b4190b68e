// The one file that includes CuTe, and with it CUDA's own headers in place of the stand-ins.
#include "test/cuda/emulator/fragments.h"

#include <bit>
#include <cute/tensor.hpp>

namespace mxc::emulator {
namespace {

// Of a layout from (lane, value) to place, where both values and places count in `unit`s.
template <typename Layout>
Places tabulate(Layout layout, int unit = 1) {
  Places places{};
  for (int lane = 0; lane < cute::size<0>(layout); ++lane) {
    for (int value = 0; value * unit < cute::size<1>(layout); ++value) {
      places.at(lane).at(value) = layout(lane, value * unit) / unit;
    }
  }
  return places;
}

template <typename Instruction>
ProductLayout tabulate_product() {
  using Traits = cute::MMA_Traits<Instruction>;
  return {.a = tabulate(typename Traits::ALayout{}),
          .b = tabulate(typename Traits::BLayout{}),
          .sums = tabulate(typename Traits::CLayout{})};
}

// CuTe numbers the bits that move, and gives that number for each lane's row and for its registers.
template <typename Instruction>
Places tabulate_load() {
  using Traits = cute::Copy_Traits<Instruction>;
  constexpr int kValueBits = 16;
  constexpr int kRowValues = 8;
  const Places rows = tabulate(typename Traits::SrcLayout{}, kValueBits);
  std::array<std::uint16_t, 256> source{};
  // Lanes whose addresses are not used repeat the numbers of lower ones.
  for (int lane = 31; lane >= 0; --lane) {
    for (int value = 0; value < kRowValues; ++value) {
      source.at(rows[lane][value]) = (lane * kRowValues) + value;
    }
  }
  Places places = tabulate(typename Traits::DstLayout{}, kValueBits);
  for (auto& lane : places) {
    for (std::uint16_t& place : lane) {
      place = source.at(place);
    }
  }
  return places;
}

}  // namespace

const ProductLayout& product_layout(int operand_bytes) {
  static const std::array layouts{tabulate_product<cute::SM80_16x8x32_S32S8S8S32_TN>(),
                                  tabulate_product<cute::SM80_16x8x16_F32F16F16F32_TN>(),
                                  tabulate_product<cute::SM80_16x8x8_F32TF32TF32F32_TN>()};
  return layouts.at(std::countr_zero(static_cast<unsigned>(operand_bytes)));
}

const Places& matrix_load_layout(int matrices, bool transposed) {
  static const std::array plain_loads{tabulate_load<cute::SM75_U32x1_LDSM_N>(),
                                      tabulate_load<cute::SM75_U32x2_LDSM_N>(),
                                      tabulate_load<cute::SM75_U32x4_LDSM_N>()};
  static const std::array transposed_loads{tabulate_load<cute::SM75_U16x2_LDSM_T>(),
                                           tabulate_load<cute::SM75_U16x4_LDSM_T>(),
                                           tabulate_load<cute::SM75_U16x8_LDSM_T>()};
  return (transposed ? transposed_loads : plain_loads)
      .at(std::countr_zero(static_cast<unsigned>(matrices)));
}

}  // namespace mxc::emulator
