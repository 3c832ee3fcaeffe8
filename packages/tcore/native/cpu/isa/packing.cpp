#include "cpu/isa/packing.h"

#include "cpu/isa/copy_loops.h"

namespace tc::cpu::TC_ISA {
namespace {

// Where packed elements go: (i, j) is at data[j / kPanel * panel_stride + i * row_stride + j %
// kPanel].
template <class T>
struct Target {
  T* data;
  int64_t row_stride, panel_stride;

  T* at(int64_t row, uint64_t column) const {
    return data + column / kPanel<T> * panel_stride + row * row_stride + column % kPanel<T>;
  }
};

template <class T, class Stored>
void pack_along_rows(const Stored* from, int64_t row_stride, int64_t column_stride, int64_t rows,
                     int64_t columns, Target<T> to) {
  // Several rows at once, so that each panel is written in runs of whole cache lines.
  constexpr int64_t kGroup = 8;
  const int64_t panels = column_stride == 1 ? columns / kPanel<T> : 0;
  for (int64_t first = 0; first < rows; first += kGroup) {
    const int64_t last = smaller(first + kGroup, rows);
    for (int64_t j = 0; j < panels * kPanel<T>; j += kPanel<T>) {
      const Stored* source = from + first * row_stride + j;
      T* target = to.at(first, j);
      for (int64_t i = first; i < last; ++i, source += row_stride, target += to.row_stride) {
        __builtin_prefetch(source + kGroup * row_stride);
#pragma GCC unroll 4
        for (int n = 0; n < kPanel<T>; n += kLanes<T>) store(target + n, load_as<T>(source + n));
      }
    }
    for (int64_t j = panels * kPanel<T>; j < columns; j += kLanes<T>) {
      const int64_t count = smaller(columns - j, kLanes<T>);
      for (int64_t i = first; i < last; ++i) {
        const Stored* source = from + i * row_stride + j * column_stride;
        store(to.at(i, j), gather_as<T>(source, column_stride, count));
      }
    }
  }
}

// Contiguous rows to contiguous rows.
template <class T, class Stored>
void copy_rows(const Stored* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
               int64_t to_stride) {
  constexpr int64_t L = kLanes<T>, kRun = 64 / sizeof(Stored);
  for (int64_t i = 0; i < rows; ++i, from += from_stride, to += to_stride) {
    int64_t j = 0;
    for (; j + kRun <= columns; j += kRun) {
      __builtin_prefetch(from + j + 4 * from_stride);
#pragma GCC unroll 8
      for (int n = 0; n < kRun; n += L) store(to + j + n, load_as<T>(from + j + n));
    }
    for (; j < columns; j += L) store(to + j, gather_as<T>(from + j, 1, smaller(columns - j, L)));
  }
}

// For a source whose columns are contiguous.
template <class T, class Stored>
void pack_along_columns(const Stored* from, int64_t column_stride, int64_t rows, int64_t columns,
                        Target<T> to) {
  constexpr int L = kLanes<T>;
  for (int64_t j = 0; j < columns; j += L, from += L * column_stride) {
    const int64_t width = smaller(columns - j, L);
    T* const target = to.at(0, j);
    if (rows >= L && width == L) {
      for (int64_t next = 0; next < rows; next += L) {
        const int64_t i = smaller(next, rows - L);  // The last square overlaps the one before.
        Vec<T> square[L];
#pragma GCC unroll 16
        for (int n = 0; n < L; ++n) square[n] = load_as<T>(from + n * column_stride + i);
        transpose(square);
#pragma GCC unroll 16
        for (int n = 0; n < L; ++n) store(target + (i + n) * to.row_stride, square[n]);
      }
      continue;
    }
    for (int64_t i = 0; i < rows; i += L) {
      const int64_t height = smaller(rows - i, L);
      Vec<T> square[L];
      for (int n = 0; n < L; ++n) {
        square[n] = n < width ? gather_as<T>(from + n * column_stride + i, 1, height) : Vec<T>{};
      }
      transpose(square);
      for (int n = 0; n < height; ++n) store(target + (i + n) * to.row_stride, square[n]);
    }
  }
}

template <class T>
void pack(const GemmInput& from, int64_t rows, int64_t columns, Target<T> to) {
  with_stored_type<T>(from, [&](const auto* data) {
    if (from.row_stride == 1 && from.column_stride != 1) {
      pack_along_columns(data, from.column_stride, rows, columns, to);
    } else {
      pack_along_rows(data, from.row_stride, from.column_stride, rows, columns, to);
    }
  });
}

}  // namespace

template <class T>
void pack_rows(const GemmInput& from, int64_t rows, int64_t columns, T* to, int64_t to_stride) {
  if (from.column_stride != 1) return pack<T>(from, rows, columns, {to, to_stride, kPanel<T>});
  const int64_t from_stride = from.row_stride;
  with_stored_type<T>(
      from, [=](const auto* data) { copy_rows(data, from_stride, rows, columns, to, to_stride); });
}

template <class T>
void pack_panels(const GemmInput& from, int64_t rows, int64_t columns, T* to) {
  pack<T>(from, rows, columns, {to, kPanel<T>, rows * kPanel<T>});
}

template <class T>
void unpack_transposed(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
                       int64_t to_stride) {
  constexpr int L = kLanes<T>;
  for (int64_t j = 0; j < columns; j += L, from += L, to += L * to_stride) {
    const int64_t width = smaller(columns - j, L);
    if (rows >= L && width == L) {
      for (int64_t next = 0; next < rows; next += L) {
        const int64_t i = smaller(next, rows - L);
        transpose_block(from + i * from_stride, from_stride, to + i, to_stride);
      }
      continue;
    }
    for (int64_t i = 0; i < rows; i += L) {
      const int64_t height = smaller(rows - i, L);
      Vec<T> square[L];
      for (int n = 0; n < L; ++n)
        square[n] = load(from + (i + smaller(n, height - 1)) * from_stride);
      transpose(square);
      for (int n = 0; n < width; ++n) store_partial(to + n * to_stride + i, square[n], height);
    }
  }
}

void round_rows(const float* from, int64_t from_stride, int64_t rows, int64_t columns, uint16_t* to,
                int64_t to_stride, Encoding encoding) {
  const Dtype dtype = encoding == Encoding::float16 ? Dtype::Float16 : Dtype::BFloat16;
  const CastLoop round = find_cast_loop(dtype, Dtype::Float32);
  if (from_stride == columns && to_stride == columns) return round(to, from, rows * columns);
  for (int64_t i = 0; i < rows; ++i) round(to + i * to_stride, from + i * from_stride, columns);
}

template void pack_rows(const GemmInput&, int64_t, int64_t, float*, int64_t);
template void pack_rows(const GemmInput&, int64_t, int64_t, double*, int64_t);
template void pack_panels(const GemmInput&, int64_t, int64_t, float*);
template void pack_panels(const GemmInput&, int64_t, int64_t, double*);
template void unpack_transposed(const float*, int64_t, int64_t, int64_t, float*, int64_t);
template void unpack_transposed(const double*, int64_t, int64_t, int64_t, double*, int64_t);

}  // namespace tc::cpu::TC_ISA
