// Highway includes this file once for each instruction set.
#include "kernels/cpu/simd/simd.h"

#include <map>
#include <vector>

#include "kernels/cpu/simd/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/simd.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/conversions-inl.h"
#include "kernels/cpu/simd/maps-inl.h"
#include "kernels/cpu/simd/packing-inl.h"
#include "kernels/cpu/simd/panel-inl.h"
#include "kernels/cpu/simd/rows-inl.h"

namespace mxc::cpu::HWY_NAMESPACE {

extern const ConvolutionRoutines kConvolutionRoutines;

namespace {

Simd plain_table() {
  return {.name = hwy::TargetName(HWY_TARGET),
          .lanes = kLanes,
          .tile_rows = kTileRows,
          .panel_width = kPanelWidth,
          .maps = kFloatMaps,
          .conversions = kConversions,
          .add_into_rows = combine_rows<add>,
          .max_into_rows = combine_rows<max>,
          .transpose = transpose,
          .softmax = softmax,
          .normalize = normalize,
          .rope = rope,
          .pack_panel = pack_panel,
          .panel_multipliers = {multiply_panel<FloatProducts>, multiply_panel<ShortPairProducts>},
          .finish = finish,
          .convolutions = &kConvolutionRoutines};
}

template <typename Products>
void extend(Simd& table, bool available, std::string_view suffix) {
  if (available) {
    table.panel_multipliers[static_cast<std::size_t>(Products::kArithmetic)] =
        multiply_panel<Products>;
    table.name += suffix;
  }
}

// Best first. Where there are no dot products to ask for, a last table emulates them.
std::vector<Simd> tables() {
  const Simd plain = plain_table();
  Simd extended = plain;
#if HWY_TARGET == HWY_AVX3
  extend<ByteQuadProducts>(extended, __builtin_cpu_supports("avx512vnni") != 0, "+VNNI");
  extend<BFloatPairProducts>(extended, __builtin_cpu_supports("avx512bf16") != 0, "+BF16");
#elif HWY_TARGET == HWY_AVX2
  extend<ByteQuadProducts>(extended, __builtin_cpu_supports("avxvnni") != 0, "+VNNI");
#else
  extend<ByteQuadProducts>(extended, true, "+emulation");
  extend<BFloatPairProducts>(extended, true, "");
#endif
  if (extended.name == plain.name) {
    return {plain};
  }
  return MXC_AVX ? std::vector{extended, plain} : std::vector{plain, extended};
}

}  // namespace
}  // namespace mxc::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace mxc::cpu {

std::span<const Simd> supported_simd() {
  static const std::vector<Simd> all = [] {
  // A better target has a lower bit.
#define MXC_TARGET_ENTRY(TARGET, NAMESPACE) {TARGET, NAMESPACE::tables},
    const std::map<std::int64_t, std::vector<Simd> (*)()> targets{
        HWY_VISIT_TARGETS(MXC_TARGET_ENTRY)};
#undef MXC_TARGET_ENTRY
    std::vector<Simd> supported;
    for (const auto& [target, tables] : targets) {
      if (((hwy::SupportedTargets() | HWY_STATIC_TARGET) & target) != 0) {
        const std::vector<Simd> more = tables();
        supported.insert(supported.end(), more.begin(), more.end());
      }
    }
    return supported;
  }();
  return all;
}

}  // namespace mxc::cpu
#endif
