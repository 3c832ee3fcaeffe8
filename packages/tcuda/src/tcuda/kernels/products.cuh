// Matrix products without cuBLAS, for any dtype and strides.
#pragma once

#include "products.h"
#include "threads.cuh"

namespace tc {

template <class T>
T& element(const Matrices& of, int64_t batch, int64_t row, int64_t column) {
  return static_cast<T*>(
      of.data)[batch * of.batch_stride + row * of.row_stride + column * of.column_stride];
}

// A factor of one is skipped, because in complex arithmetic it would turn an infinity into NaN.
template <class W>
W scaled(W value, const Number& factor) {
  return to<W>(factor) == W(1) ? value : W(to<W>(factor) * value);
}

template <class T>
void finish(const Product& p, int64_t batch, int64_t row, int64_t column, Wide<T> total) {
  total = scaled(total, p.alpha);
  if (p.addend.data) total += scaled(widen(element<T>(p.addend, batch, row, column)), p.beta);
  element<T>(p.result, batch, row, column) = to<T>(total);
}

constexpr int kDepth = 16, kSide = 16, kEach = kProductTile / kSide;

// tile[k][i] = from[i * across + k * along], or zero beyond `lines` and `depth`. Neighbouring
// threads read along whichever direction is contiguous.
template <class T>
void load_tile(Wide<T> (*tile)[kProductTile + 1], const T* from, int64_t across, int64_t along,
               int64_t lines, int64_t depth) {
#pragma unroll
  for (int step = 0; step < kDepth * kProductTile / kThreads; ++step) {
    const int at = step * kThreads + threadIdx.x;
    const int k = along == 1 ? at % kDepth : at / kProductTile;
    const int i = along == 1 ? at / kDepth : at % kProductTile;
    tile[k][i] = i < lines && k < depth ? widen(from[i * across + k * along]) : Wide<T>(0);
  }
}

// A block computes one tile of the result, and each of its threads kEach by kEach elements.
template <class T>
__global__ void tiled_product(const __grid_constant__ Product p, int64_t down, int64_t across) {
  using W = Wide<T>;
  __shared__ W left[kDepth][kProductTile + 1], right[kDepth][kProductTile + 1];
  const int64_t batch = blockIdx.x / (down * across);
  const int64_t top = blockIdx.x / across % down * kProductTile;
  const int64_t first = blockIdx.x % across * kProductTile;
  const int y = threadIdx.x / kSide, x = threadIdx.x % kSide;
  const bool has_work = top + y < p.m && first + x < p.n;
  W totals[kEach][kEach] = {};
  for (int64_t done = 0; done < p.k; done += kDepth) {
    if (done) __syncthreads();
    load_tile(left, &element<T>(p.a, batch, top, done), p.a.row_stride, p.a.column_stride,
              p.m - top, p.k - done);
    load_tile(right, &element<T>(p.b, batch, done, first), p.b.column_stride, p.b.row_stride,
              p.n - first, p.k - done);
    __syncthreads();
    if (!has_work) continue;
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
#pragma unroll
        for (int j = 0; j < kEach; ++j) {
          totals[i][j] += W(left[k][y + i * kSide] * right[k][x + j * kSide]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i) {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const int64_t row = top + y + i * kSide, column = first + x + j * kSide;
      if (row < p.m && column < p.n) finish<T>(p, batch, row, column, totals[i][j]);
    }
  }
}

// A block for each element of the result. With several along y, they leave `partials`, and a
// second launch adds up the `joined` of each element.
template <class T>
__global__ void dot_products(const __grid_constant__ Product p, Wide<T>* partials, int64_t joined) {
  const int64_t index = blockIdx.x;
  const int64_t batch = index / (p.m * p.n), row = index / p.n % p.m, column = index % p.n;
  Wide<T> total(0);
  if (joined) {
    for (const int64_t i : each_in_block(joined)) total += partials[index * joined + i];
  } else {
    const int64_t step = int64_t(gridDim.y) * blockDim.x;
#pragma unroll 4
    for (int64_t k = blockIdx.y * blockDim.x + threadIdx.x; k < p.k; k += step) {
      total +=
          Wide<T>(widen(element<T>(p.a, batch, row, k)) * widen(element<T>(p.b, batch, k, column)));
    }
  }
  total = block_reduce(total, Plus{});
  if (threadIdx.x) return;
  if (gridDim.y == 1) return finish<T>(p, batch, row, column, total);
  partials[index * gridDim.y + blockIdx.y] = total;
}

template <class T>
__global__ void copy_matrices(Matrices target, Matrices source, int64_t count, Divisor rows,
                              Divisor columns) {
  const bool small = count <= 0x7fffffff;
  for (const int64_t i : each(count)) {
    const int64_t line = small ? quotient(i, columns) : i / columns.size;
    const int64_t batch = small ? quotient(line, rows) : line / rows.size;
    const int64_t row = line - batch * rows.size, column = i - line * columns.size;
    element<T>(target, batch, row, column) = element<T>(source, batch, row, column);
  }
}

}  // namespace tc
