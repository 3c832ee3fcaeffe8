#include "cpu/embedding_bag.h"

#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {

template <class T>
void add_rows(const BagRows<T>& rows, int64_t width, T* result) {
  constexpr int kVectors = 8, kRun = kVectors * kLanes<T>;
  int64_t j = 0;
  for (; j + kRun <= width; j += kRun) {
    Vec<T> sums[kVectors];
#pragma GCC unroll 8
    for (int n = 0; n < kVectors; ++n) sums[n] = load(result + j + n * kLanes<T>);
    for (int64_t i = 0; i < rows.count; ++i) {
      const Vec<T> factor = broadcast(rows.factors[i]);
#pragma GCC unroll 8
      for (int n = 0; n < kVectors; ++n)
        sums[n] = fma(factor, load(rows.values[i] + j + n * kLanes<T>), sums[n]);
    }
#pragma GCC unroll 8
    for (int n = 0; n < kVectors; ++n) store(result + j + n * kLanes<T>, sums[n]);
  }
  sweep<T>(j, width, [&](auto at) {
    Vec<T> sum = at.load(result);
    for (int64_t i = 0; i < rows.count; ++i)
      sum = fma(broadcast(rows.factors[i]), at.load(rows.values[i]), sum);
    at.store(result, sum);
  });
}

template <class T>
void keep_largest(const BagRows<T>& rows, int64_t width, T* result, int64_t* winners) {
  sweep<T>(width, [&](auto at) {
    Vec<T> largest = at.load(result), place = broadcast(T{-1});
    for (int64_t i = 0; i < rows.count; ++i) {
      const Vec<T> value = at.load(rows.values[i]);
      place = select(value > largest, broadcast(static_cast<T>(i)), place);
      largest = select(value > largest, value, largest);
    }
    at.store(result, largest);
    for (int64_t n = 0; n < at.count; ++n) {
      if (place[n] >= 0) winners[at.offset + n] = rows.indices[static_cast<int>(place[n])];
    }
  });
}

template void add_rows(const BagRows<float>&, int64_t, float*);
template void add_rows(const BagRows<double>&, int64_t, double*);
template void keep_largest(const BagRows<float>&, int64_t, float*, int64_t*);
template void keep_largest(const BagRows<double>&, int64_t, double*, int64_t*);

}  // namespace tc::cpu::TC_ISA
