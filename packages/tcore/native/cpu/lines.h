// The threaded loop of ops that work along one dimension of a contiguous tensor.
#pragma once

#include "cpu/parallel.h"
#include "shapes/reduction_plan.h"

namespace tc::cpu {

// Calls body(outer, inner, width) for every strip of lines: `width` of them side by side, at most
// `widest`, of which the first has the position (outer, 0, inner).
template <class Body>
void for_each_strip(const shapes::Lines& lines, int64_t widest, int64_t elements_per_task,
                    const Body& body) {
  if (lines.outer == 0 || lines.length == 0 || lines.inner == 0) return;
  const int64_t width = lines.inner < widest ? lines.inner : widest;
  const int64_t strips = (lines.inner + width - 1) / width;
  const int64_t grain = elements_per_task / (lines.length * width);
  parallel_for(lines.outer * strips, grain, [&](int64_t begin, int64_t end) {
    int64_t outer = begin / strips, inner = begin % strips * width;
    for (int64_t i = begin; i < end; ++i) {
      body(outer, inner, lines.inner - inner < width ? lines.inner - inner : width);
      if ((inner += width) >= lines.inner) inner = 0, ++outer;
    }
  });
}

}  // namespace tc::cpu
