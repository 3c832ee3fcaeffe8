// Moving elements to places that follow from their positions.
#pragma once

#include "threads.cuh"

namespace tc {

// The source's steps may be negative.
template <class T>
__global__ void move(T* target, const T* source, const __grid_constant__ Layout<2> layout) {
  for (const int64_t i : each(layout.count)) {
    const auto offsets = offsets_of(layout, i);
    target[offsets[0]] = source[offsets[1]];
  }
}

// Elements of the target may share a location.
template <class T>
__global__ void add_into(T* target, const T* source, const __grid_constant__ Layout<2> layout) {
  for (const int64_t i : each(layout.count)) {
    const auto offsets = offsets_of(layout, i);
    atomic_add(target + offsets[0], source[offsets[1]]);
  }
}

template <class T>
__global__ void triangle(T* result, const T* input, int64_t count, int64_t rows, int64_t columns,
                         int64_t diagonal, bool upper) {
  for (const int64_t i : each(count)) {
    const int64_t above = i % columns - i / columns % rows - diagonal;
    result[i] = (upper ? above >= 0 : above <= 0) ? input[i] : T(0);
  }
}

}  // namespace tc
