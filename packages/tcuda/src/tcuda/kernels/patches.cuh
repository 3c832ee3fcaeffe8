// Copying the windows of images into columns, and adding columns back into images.
#pragma once

#include "math.cuh"

namespace tc {

struct PatchAxis {
  int64_t size, windows;
  int64_t kernel, dilation, padding, stride;
};

// `layout` steps through the columns. It gives an offset in the images, which holds only outside
// the padding, and the row and the column in the padded image.
template <class T>
__global__ void im2col(const T* __restrict__ images, T* __restrict__ columns,
                       const __grid_constant__ Layout<3> layout, int64_t start, PatchAxis down,
                       PatchAxis across) {
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    const bool inside = uint64_t(at[1] - down.padding) < uint64_t(down.size) &&
                        uint64_t(at[2] - across.padding) < uint64_t(across.size);
    columns[i] = inside ? images[start + at[0]] : T{};
  }
}

// Calls visit(place in the kernel, window) for each window that holds a position.
template <class Visit>
void each_holder(const PatchAxis& axis, int64_t position, Visit visit) {
  const int64_t padded = position + axis.padding;
  int64_t window = math::minimum(padded / axis.stride, axis.windows - 1);
  for (int64_t distance = padded - window * axis.stride;
       window >= 0 && distance <= (axis.kernel - 1) * axis.dilation;
       --window, distance += axis.stride) {
    const int64_t place = axis.dilation == 1 ? distance : distance / axis.dilation;
    if (place * axis.dilation == distance) visit(place, window);
  }
}

// `layout` steps through the images, and gives a plane, a row and a column.
template <class T>
__global__ void col2im(const T* __restrict__ columns, T* __restrict__ images,
                       const __grid_constant__ Layout<3> layout, PatchAxis down, PatchAxis across) {
  for (const int64_t i : each(layout.count)) {
    const auto at = offsets_of(layout, i);
    Wide<T> sum(0);
    each_holder(down, at[1], [&](int64_t row, int64_t y) {
      each_holder(across, at[2], [&](int64_t column, int64_t x) {
        const int64_t line = (at[0] * down.kernel + row) * across.kernel + column;
        sum = math::add(sum, widen(columns[(line * down.windows + y) * across.windows + x]));
      });
    });
    images[i] = to<T>(sum);
  }
}

}  // namespace tc
