// One pass of a resize, on contiguous memory.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// From (outer, inputs, inner) to (outer, outputs, inner). The tables are those of shapes::Taps.
struct ResamplePass {
  int64_t outer, inputs, outputs, inner;
  const int64_t *first, *bounds;
  int shift;
};

// Elements of S are summed as T: floats as themselves, and uint8 as int32.
TC_DECLARE_PER_ISA(template <class S, class T>
                   void resample_pass(const ResamplePass&, const T* weights, const S* from, S* to);)

}  // namespace tc::cpu
