// One loop body for both the whole vectors of a row and the part of one that is left over:
//
//   sweep<T>(n, [&](auto at) { at.store(y, at.load(x) * scale); });
#pragma once

#include "cpu/simd/vec.h"

namespace tc::cpu::TC_ISA {

// The `count` elements of a row that start at `offset`.
template <class T, bool Whole>
struct Stretch {
  int64_t offset, count = kLanes<T>;

  // Lanes beyond the row are zero.
  TC_INLINE Vec<T> load(const T* row) const {
    return Whole ? TC_ISA::load(row + offset) : load_partial(row + offset, count);
  }
  TC_INLINE void store(T* row, Vec<T> v) const {
    Whole ? TC_ISA::store(row + offset, v) : store_partial(row + offset, v, count);
  }
  // `v` with `fill` in the lanes beyond the row.
  TC_INLINE Vec<T> keep(Vec<T> v, T fill = 0) const {
    return Whole ? v : select(first_lanes<T>(count), v, broadcast(fill));
  }
};

template <class T, class Body>
TC_INLINE void sweep(int64_t begin, int64_t end, Body body) {
  for (; begin + kLanes<T> <= end; begin += kLanes<T>) body(Stretch<T, true>{begin});
  if (begin < end) body(Stretch<T, false>{begin, end - begin});
}

template <class T, class Body>
TC_INLINE void sweep(int64_t length, Body body) {
  sweep<T>(0, length, body);
}

}  // namespace tc::cpu::TC_ISA
