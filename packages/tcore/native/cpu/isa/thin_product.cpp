#include "cpu/isa/thin_product.h"

#include "cpu/isa/packing.h"

namespace tc::cpu::TC_ISA {
namespace {

// The stretch of k that is taken at once. It bounds both the copy of a and the rounding error.
constexpr int64_t kStretch = 2048;

// Rows by 4 dot products at a time. The rows of `a` are padded with zeros to whole vectors.
template <int Rows, class T, class Stored>
void dot_products(const Gemm<T>& product, const T* a, const Stored* b) {
  constexpr int L = kLanes<T>, kColumns = 4;
  const int64_t whole = product.k / L * L;
  for (int64_t column = 0; column < product.n; column += kColumns) {
    const int64_t count = smaller(product.n - column, kColumns);
    const Stored* columns[kColumns];
#pragma GCC unroll 4
    for (int j = 0; j < kColumns; ++j) {
      columns[j] = b + (column + smaller(j, count - 1)) * product.b.column_stride;
    }
    const int64_t ahead = kColumns * product.b.column_stride;
    Vec<T> sums[Rows][kColumns] = {};
    const auto add = [&](int64_t p, int64_t lanes) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int j = 0; j < kColumns; ++j) {
        __builtin_prefetch(columns[j] + p + ahead);
        const Vec<T> values = gather_as<T>(columns[j] + p, 1, lanes);
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) {
          sums[i][j] = fma(load(a + i * kStretch + p), values, sums[i][j]);
        }
      }
    };
    for (int64_t p = 0; p < whole; p += L) add(p, L);
    if (whole < product.k) add(whole, product.k - whole);

    T totals[Rows][kColumns];
#pragma GCC unroll 12
    for (int n = 0; n < Rows * kColumns; ++n) {
      totals[n / kColumns][n % kColumns] = reduce_sum(sums[n / kColumns][n % kColumns]);
    }
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < count; ++j) finish_element(product, i, column + j, totals[i][j]);
    }
  }
}

// Each row of c as a weighted sum of the rows of b, eight at a time.
template <class T, class Stored>
void weighted_rows(const Gemm<T>& product, const T* a, const Stored* b) {
  constexpr int L = kLanes<T>, kGroup = 8, kColumns = 8192 / sizeof(T);
  const int64_t stride = product.b.row_stride;
  Vec<T> sums[3][kColumns / L];
  for (int64_t first = 0; first < product.n; first += kColumns) {
    const int64_t count = smaller(product.n - first, kColumns);
    for (int64_t row = 0; row < product.m; ++row) {
      for (int64_t j = 0; j < count; j += L) sums[row][j / L] = Vec<T>{};
    }
    for (int64_t p = 0; p < product.k; p += kGroup) {
      const Stored* group = b + p * stride + first;
      const int64_t height = smaller(product.k - p, kGroup);
      for (int64_t row = 0; row < product.m; ++row) {
        const T* weights = a + row * kStretch + p;
        const auto add = [&](int64_t j, int64_t depth,
                             int64_t lanes) __attribute__((always_inline)) {
          Vec<T> sum{};
          for (int i = 0; i < depth; ++i) {
            sum = fma(broadcast(weights[i]), gather_as<T>(group + i * stride + j, 1, lanes), sum);
          }
          sums[row][j / L] += sum;
        };
        int64_t j = 0;
        for (; height == kGroup && j + L <= count; j += L) add(j, kGroup, L);
        for (; j < count; j += L) add(j, height, smaller(count - j, L));
      }
    }
    for (int64_t row = 0; row < product.m; ++row) {
      for (int64_t j = 0; j < count; ++j)
        finish_element(product, row, first + j, sums[row][j / L][j % L]);
    }
  }
}

template <class T>
void multiply_stretch(const Gemm<T>& product) {
  alignas(kVectorBytes) T packed[3 * kStretch];
  const bool ready = product.m == 1 && product.a.encoding == Encoding::native &&
                     product.a.column_stride == 1 && product.k % kLanes<T> == 0;
  if (!ready) pack_rows(product.a, product.m, product.k, packed, kStretch);
  const T* a = ready ? static_cast<const T*>(product.a.data) : packed;
  with_stored_type<T>(product.b, [&](const auto* b) {
    if (product.b.row_stride != 1) return weighted_rows(product, a, b);
    if (product.m == 1) return dot_products<1>(product, a, b);
    product.m == 2 ? dot_products<2>(product, a, b) : dot_products<3>(product, a, b);
  });
}

}  // namespace

template <class T>
void multiply_thin(const Gemm<T>& product) {
  if (product.k <= kStretch) return multiply_stretch(product);
  Gemm<T> part = product;
  const int64_t step = even_piece(product.k, kStretch, kLanes<T>);
  for (int64_t p = 0; p < product.k; p += step) {
    part.k = smaller(product.k - p, step);
    part.a = advanced<T>(product.a, 0, p);
    part.b = advanced<T>(product.b, p, 0);
    multiply_stretch(part);
    part.beta = 1;
    part.row_bias = part.column_bias = nullptr;
  }
}

template void multiply_thin(const Gemm<float>&);
template void multiply_thin(const Gemm<double>&);

}  // namespace tc::cpu::TC_ISA
