// Turning uniform numbers into normal ones, many at a time.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// Replaces each pair (a[i], b[i]) of uniforms in [0, 1) by mean + std r (cos t, sin t), where
// r = sqrt(-2 log(1 - a[i])) and t = 2 pi b[i]. The bits are the same with every instruction set.
TC_DECLARE_PER_ISA(void box_muller(float* a, float* b, int64_t count, float mean, float std);)

}  // namespace tc::cpu
