// Evenly spaced values, computed in the wide type V.
#pragma once

#include "common.cuh"

namespace tc {

template <class T, class V>
__global__ void arange(T* result, int64_t count, Number start, Number step) {
  for (const int64_t i : each(count)) result[i] = to<T>(to<V>(start) + to<V>(step) * V(i));
}

// Each half is counted from its own end, so that both ends are exact.
template <class T, class V>
__global__ void linspace(T* result, int64_t count, Number start, Number end) {
  const V first = to<V>(start), last = to<V>(end), step = (last - first) / to<V>(count - 1);
  for (const int64_t i : each(count)) {
    result[i] = to<T>(i == 0              ? first
                      : 2 * i < count - 1 ? first + step * to<V>(i)
                                          : last - step * to<V>(count - 1 - i));
  }
}

}  // namespace tc
