// The instruction sets that Highway builds for. It comes before <hwy/foreach_target.h>.
#pragma once

// Besides the compiler's baseline, only the sets that change the vector width or bring FMA.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES))
