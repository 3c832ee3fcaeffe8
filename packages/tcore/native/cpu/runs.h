// A sum of short runs, for portable kernels: a call to a loop for each instruction set costs more.
#pragma once

#include <cstdint>

namespace tc::cpu {

template <class T>
inline void add_run(T* to, const T* from, int64_t count) {
  typedef T Vector __attribute__((vector_size(16), aligned(alignof(T)), may_alias));
  constexpr int kLanes = sizeof(Vector) / sizeof(T);
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) {
    *reinterpret_cast<Vector*>(to + i) += *reinterpret_cast<const Vector*>(from + i);
  }
  for (; i < count; ++i) to[i] += from[i];
}

}  // namespace tc::cpu
