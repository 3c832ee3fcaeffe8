// Unlike cpu/isa/micro_kernel.cpp, this reads its right operand from main memory and only once. So
// a tile of few rows is wide, to keep several streams of weights coming, and every tile prefetches
// its share of the next block.
#include "cpu/isa/packed_product.h"

#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/math.h"

namespace tc::cpu::TC_ISA {
namespace {

using V = Vec<float>;
constexpr int L = kLanes<float>, kMostSums = kTileRows * kPanelVectors, kMostVectors = 8;
constexpr int64_t kDepthStep = 384;
constexpr int64_t kBlockSize = 32 << 10;  // elements of b that all the rows pass over in turn
constexpr int64_t kTaskRows = 288;
constexpr int64_t kAhead = 512;  // bytes, where a single tile streams b
constexpr int64_t kTasksPerThread = 4;
constexpr int64_t kTaskWork = 256 << 10;

// One block of the depth, for one tile's rows.
struct Strip {
  const float* a[kTileRows];
  const int64_t* offsets;
  int64_t depth, columns;
  const float* b;
  int64_t panel_stride;
  intptr_t ahead, ahead_step;  // in bytes: from b to what is prefetched, and every two steps
  float* c;
  int64_t c_stride;
  const float* start;  // the bias, the earlier blocks' sum or null
  int64_t start_stride;
  Epilogue last;  // empty before the last block
};

__attribute__((noinline)) void finish_ragged(const Strip& s, const V* sums, int rows, int vectors,
                                             int64_t column) {
  for (int j = 0; j < vectors; ++j, column += L) {
    const int64_t count = s.columns - column;
    for (int i = 0; i < rows; ++i) {
      V v = sums[i * vectors + j];
      if (s.start) v += load_up_to(s.start + i * s.start_stride + column, count);
      finish_vector(s.last, v, s.c, i * s.c_stride + column, count);
    }
  }
}

template <int Rows, int Vectors>
TC_INLINE void multiply_tile(const Strip& s, int64_t column) {
  constexpr int kPerPanel = kPackedColumns / L, kPanels = ceil_div(Vectors, kPerPanel);
  const int64_t panel_stride = s.panel_stride, stride = s.c_stride;
  const float* b = s.b + column / kPackedColumns * panel_stride + column % kPackedColumns;
  float* const c = s.c + column;
  const float* a[Rows];
  V sums[Rows][Vectors];
  const auto each = [&](auto visit) __attribute__((always_inline)) {
#pragma GCC unroll 32
    for (int n = 0; n < Rows * Vectors; ++n) {
      visit(sums[n / Vectors][n % Vectors], n / Vectors, n % Vectors * L);
    }
  };
  each([&](V& sum, int i, int j) {
    sum = V{}, a[i] = s.a[i];
    if (j % kPackedColumns == 0) __builtin_prefetch(c + i * stride + j, 1);
  });
  const auto step = [&](int64_t at) __attribute__((always_inline)) {
    const auto weights = [&](int j) {
      return load(b + j / kPerPanel * panel_stride + j % kPerPanel * L);
    };
    // Whichever operand needs fewer registers is kept in them.
    if constexpr (Rows < Vectors) {
#pragma GCC unroll 8
      for (int j = 0; j < Vectors; ++j) {
        V w = weights(j);
#if defined(__AVX2__)
        if constexpr (Rows > 1) asm("" : "+v"(w));  // or GCC loads it again for each row
#endif
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) sums[i][j] = fma(broadcast(a[i][at]), w, sums[i][j]);
      }
    } else {
      each([&](V& sum, int i, int j) { sum = fma(broadcast(a[i][at]), weights(j / L), sum); });
    }
    b += kPackedColumns;
  };
  const int64_t *offsets = s.offsets, *const end = offsets + s.depth;
  intptr_t ahead = reinterpret_cast<intptr_t>(b) + s.ahead;
  const intptr_t ahead_step = s.ahead_step;
  if (s.depth % 2) step(*offsets++);
  for (; offsets != end; offsets += 2, ahead += ahead_step) {
#pragma GCC unroll 8
    for (int j = 0; j < kPanels; ++j) {
      const intptr_t line = ahead + 4 * j * panel_stride;
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
      if constexpr (Rows <= 3) __builtin_prefetch(reinterpret_cast<const void*>(line + 64), 0, 2);
    }
    step(offsets[0]);
    step(offsets[1]);
  }

  if (column + Vectors * L > s.columns) [[unlikely]] {
    // A copy, because taking the address of `sums` would keep them out of registers.
    V spilled[Rows * Vectors];
    each([&](V& sum, int i, int j) { spilled[i * Vectors + j / L] = sum; });
    return finish_ragged(s, spilled, Rows, Vectors, column);
  }
  if (const float* start = s.start) {
    each([&](V& sum, int i, int j) { sum += load(start + i * s.start_stride + column + j); });
  }
  if (const float* residual = s.last.residual) {
    each([&](V& sum, int i, int j) { sum += load(residual + i * stride + column + j); });
  }
  if (s.last.activation == Activation::clamp) {
    const V low = broadcast(s.last.low), high = broadcast(s.last.high);
    each([&](V& sum, int, int) { sum = clamped(sum, low, high); });
  }
  each([&](V& sum, int i, int j) { store(c + i * stride + j, sum); });
}

// The widest tiles that fit in the registers, and then narrower ones for what is left.
template <int Rows, int Vectors>
__attribute__((noinline)) void multiply_strip(const Strip& s, int64_t column) {
  for (; s.columns - column > (Vectors - 1) * L; column += Vectors * L) {
    multiply_tile<Rows, Vectors>(s, column);
  }
  if constexpr (Vectors > 1) {
    if (column < s.columns) multiply_strip<Rows, Vectors / 2>(s, column);
  }
}

constexpr int widest_for(int rows) {
  return rows * 8 <= kMostSums ? 8 : rows * 4 <= kMostSums ? 4 : 2;
}
template <int Rows>
constexpr auto kStrip = multiply_strip<Rows, widest_for(Rows)>;
constexpr void (*kStrips[kTileRows])(const Strip&, int64_t) = {kStrip<1>, kStrip<2>, kStrip<3>,
                                                               kStrip<4>, kStrip<5>, kStrip<6>};

template <class Function>
void map_in_place(float* y, int64_t rows, int64_t columns, int64_t stride, Function function) {
  if (stride == columns) columns *= rows, rows = 1;
  for (; rows > 0; --rows, y += stride) {
    int64_t j = 0;
    for (; j + 2 * L <= columns; j += 2 * L) {
      const V first = function(load(y + j)), second = function(load(y + j + L));
      store(y + j, first), store(y + j + L, second);
    }
    for (; j < columns; j += L) {
      store_up_to(y + j, function(load_up_to(y + j, columns - j)), columns - j);
    }
  }
}

// Piece `index` of `pieces` nearly equal ones starts here, at a multiple of `unit` or at the end.
int64_t cut_at(int64_t total, int64_t unit, int64_t pieces, int64_t index) {
  const int64_t units = ceil_div(total, unit);
  return smaller((units / pieces * index + units % pieces * index / pieces) * unit, total);
}

}  // namespace

void activate(const Epilogue& e, float* y, int64_t rows, int64_t columns, int64_t stride) {
  const auto apply = [&](auto function) { map_in_place(y, rows, columns, stride, function); };
  const auto ramp = [](V x) { return clamped(x + 3, V{}, broadcast(6.0f)); };
  switch (e.activation) {
    case Activation::none:
    case Activation::clamp:
      return;
    case Activation::leaky_relu:
      return apply([slope = e.low](V x) { return x > 0 ? x : x * slope; });
    case Activation::gelu:
      return apply([](V x) { return x * normal_cdf(x); });
    case Activation::gelu_tanh:
      return apply([](V x) {
        return x * sigmoid(x * (1.5957691216057308f + 0.07135481627260025f * (x * x)));
      });
    case Activation::silu:
      return apply([](V x) { return x * sigmoid(x); });
    case Activation::hardswish:
      return apply([&](V x) { return x * ramp(x) / 6; });
    case Activation::hardsigmoid:
      return apply([&](V x) { return ramp(x) / 6; });
    case Activation::sigmoid:
      return apply([](V x) { return sigmoid(x); });
    case Activation::tanh:
      return apply([](V x) { return tanh(x); });
  }
}

void finish_in_place(const Epilogue& e, float* y, int64_t count) {
  for (int64_t i = 0; i < count; i += L) {
    finish_vector(e, load_up_to(y + i, count - i), y, i, count - i);
  }
  activate(e, y, 1, count, count);
}

void multiply_packed(const PackedProduct& p) {
  // Rows are dealt evenly, since a tile of few rows cannot hide the latency of a multiply-add.
  const int64_t tiles = ceil_div(p.rows, kTileRows);
  const int64_t least_rows = uint32_t(p.rows) / uint32_t(tiles),
                taller = p.rows - least_rows * tiles;
  const int64_t depth = even_piece(p.depth, kDepthStep);
  const int64_t width = tiles == 1 ? kMostVectors * L
                        : p.columns * depth <= kBlockSize
                            ? p.columns
                            : even_piece(p.columns, kBlockSize / depth, kColumnUnit);
  const intptr_t share = uint32_t(4 * kPackedColumns * depth) / uint32_t(tiles);
  Strip s;
  s.panel_stride = p.panel_stride, s.c_stride = p.c_stride;
  s.ahead_step = tiles == 1 ? 128 : (127 + tiles) / uint32_t(tiles);
  for (int64_t column = 0; column < p.columns; column += width) {
    const float* const panels = p.b + column / kPackedColumns * p.panel_stride;
    s.columns = smaller(p.columns - column, width);
    for (int64_t k = 0; k < p.depth; k += depth) {
      const bool is_last = k + depth >= p.depth;
      s.depth = smaller(p.depth - k, depth), s.offsets = p.depth_offsets + k;
      s.b = panels + k * kPackedColumns;
      const float* const next = !is_last ? s.b + depth * kPackedColumns
                                : column + width < p.columns
                                    ? panels + width / kPackedColumns * p.panel_stride
                                    : p.next_b;
      s.ahead = next && tiles > 1
                    ? reinterpret_cast<intptr_t>(next) - reinterpret_cast<intptr_t>(s.b)
                    : kAhead;
      for (int64_t tile = 0, row = 0; tile < tiles; ++tile, s.ahead += share) {
        const int64_t rows = least_rows + (tile < taller), at = row * p.c_stride + column;
        for (int i = 0; i < rows; ++i) s.a[i] = p.a + p.row_offsets[row + i];
        const Epilogue e = advanced(p.epilogue, column, at);
        s.c = p.c + at;
        s.start = k ? s.c : e.bias, s.start_stride = k ? p.c_stride : 0;
        s.last = is_last ? e : Epilogue{};
        kStrips[rows - 1](s, 0);
        if (is_left_to_activate(s.last)) activate(e, s.c, rows, s.columns, p.c_stride);
        row += rows;
      }
    }
  }
}

void multiply_packed(const PackedProduct& p, int64_t groups, int64_t group_stride,
                     RowLocator locate, const void* context) {
  // A product of few rows is bound by memory, which makes it as slow as one of several.
  const double work = double(larger(p.rows, 8)) * groups * p.columns * (p.depth + 8);
  const int64_t threads = num_threads(), unit = p.rows <= 3 ? 4 * kPackedColumns : kColumnUnit;
  const int64_t most = threads == 1 ? 1 : kTasksPerThread * threads;
  const int64_t wanted = work < most * kTaskWork ? int64_t(work / kTaskWork) : most;
  // Each cut between rows reads b again, and each between columns a.
  int64_t down = ceil_div(p.rows, kTaskRows), across = 1;
  while (groups * down * across < wanted) {
    const int64_t rows = p.rows / down, columns = p.columns / across;
    const bool cuts_rows = rows >= 4 * kTileRows, cuts_columns = columns >= 2 * unit;
    if (!cuts_rows && !cuts_columns) break;
    (cuts_rows && (!cuts_columns || rows > columns) ? down : across) *= 2;
  }
  const int64_t group_size = ceil_div(p.columns, kPackedColumns) * p.panel_stride;
  const int64_t tasks = down * groups * across;
  parallel_for(tasks, int64_t(kTaskWork / 2 * tasks / work), [&](int64_t begin, int64_t end) {
    const Scratch<int64_t> offsets(kTaskRows + kTileRows);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t band = task / across / groups, group = task / across % groups;
      const int64_t row = cut_at(p.rows, kTileRows, down, band);
      const int64_t first = cut_at(p.columns, unit, across, task % across);
      const int64_t last = cut_at(p.columns, unit, across, task % across + 1);
      const int64_t column = group * p.columns + first, at = row * p.c_stride + column;
      const float* const b = p.b + group * group_size;
      PackedProduct part = p;
      part.rows = cut_at(p.rows, kTileRows, down, band + 1) - row, part.columns = last - first;
      if (part.rows == 0 || part.columns == 0) continue;
      locate(context, row, row + part.rows, offsets.data());
      part.a += group * group_stride, part.row_offsets = offsets.data();
      part.b = b + first / kPackedColumns * p.panel_stride;
      part.next_b = last < p.columns ? b + last / kPackedColumns * p.panel_stride : p.b;
      part.c += at, part.epilogue = advanced(p.epilogue, column, at);
      multiply_packed(part);
    }
  });
}

void run_packed(const PackedLinear& layer) {
  const Scratch<int64_t> offsets(layer.depth);
  for (int64_t i = 0; i < layer.depth; ++i) offsets[i] = i;
  const auto locate = [](const void* context, int64_t begin, int64_t end, int64_t* to) {
    for (int64_t i = begin; i < end; ++i) *to++ = i * *static_cast<const int64_t*>(context);
  };
  multiply_packed({.rows = layer.rows,
                   .columns = layer.columns,
                   .depth = layer.depth,
                   .a = layer.x,
                   .depth_offsets = offsets.data(),
                   .b = layer.w,
                   .panel_stride = layer.depth * kPackedColumns,
                   .c = layer.y,
                   .c_stride = layer.columns,
                   .epilogue = layer.epilogue},
                  1, 0, locate, &layer.x_stride);
}

}  // namespace tc::cpu::TC_ISA
