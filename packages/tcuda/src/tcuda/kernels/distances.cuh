// Distances between the rows of contiguous matrices, from differences that are never stored.
#pragma once

#include "math.cuh"

namespace tc {

// A norm is finish(the join of every difference).
template <class T>
struct Norm {
  T p;

  T join(T total, T difference) const {
    const T size = math::abs(difference);
    if (p == 2) return total + size * size;
    if (p == 1) return total + size;
    if (p == 0) return total + (size > 0 ? 1 : size);
    return p == highest<T>() ? math::maximum(total, size) : total + math::pow(size, p);
  }
  T finish(T total) const {
    if (p == 2) return math::sqrt(total);
    return p == 0 || p == 1 || p == highest<T>() ? total : math::pow(total, 1 / p);
  }
  // The derivative by one difference, where the norm is not zero.
  T slope(T difference, T norm) const {
    if (p == 2) return difference / norm;
    const T sign = (difference > 0) - (difference < 0), size = math::abs(difference);
    if (p == 1) return sign;
    if (p == 0 || difference == 0) return 0;
    if (p == highest<T>()) return size == norm ? sign : 0;
    return sign * math::pow(size / norm, p - 1);
  }
};

// A block of Tile by Tile threads has as many pairs, whose rows pass through shared memory.
template <class T, int Tile>
__global__ void distances(const T* x1, const T* x2, int64_t rows, int64_t columns, int64_t width,
                          double p, T* result) {
  __shared__ T left[Tile][Tile + 1], right[Tile][Tile + 1];
  const Norm<T> norm{T(p)};
  const int64_t across = (columns + Tile - 1) / Tile, down = (rows + Tile - 1) / Tile;
  const int64_t batch = blockIdx.x / across / down, first_column = blockIdx.x % across * Tile;
  const int x = threadIdx.x, y = threadIdx.y;
  const int64_t row = blockIdx.x / across % down * Tile + y, loaded = first_column + y;
  T total = 0;
  for (int64_t k = x; k - x < width; k += Tile) {
    left[y][x] = k < width && row < rows ? x1[(batch * rows + row) * width + k] : 0;
    right[y][x] = k < width && loaded < columns ? x2[(batch * columns + loaded) * width + k] : 0;
    __syncthreads();
    for (int j = 0; j < Tile; ++j) total = norm.join(total, left[y][j] - right[x][j]);
    __syncthreads();
  }
  if (row < rows && first_column + x < columns)
    result[(batch * rows + row) * columns + first_column + x] = norm.finish(total);
}

template <class T>
__global__ void distances_backward(const T* grad, const T* x1, const T* x2, const T* lengths,
                                   int64_t count, int64_t rows, int64_t columns, int64_t width,
                                   double p, T* result) {
  const Norm<T> norm{T(p)};
  for (const int64_t i : each(count)) {
    const int64_t row = i / width, others = row / rows * columns * width + i % width;
    const T own = x1[i];
    T total = 0;
    for (int64_t j = 0; j < columns; ++j) {
      const T length = lengths[row * columns + j], difference = own - x2[others + j * width];
      if (length != 0) total += grad[row * columns + j] * norm.slope(difference, length);
    }
    result[i] = total;
  }
}

}  // namespace tc
