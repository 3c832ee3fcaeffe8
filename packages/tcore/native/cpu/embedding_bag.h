// Folding rows of a table into a bag. Both functions go on from what `result` holds.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

template <class T>
struct BagRows {
  static constexpr int kMost = 64;

  int64_t count = 0;
  const T* values[kMost];
  T factors[kMost];
  int64_t indices[kMost];
};

// clang-format off
TC_DECLARE_PER_ISA(
    template <class T>
    void add_rows(const BagRows<T>& rows, int64_t width, T* result);
    // The first of equal values wins, and `winners` gets its index.
    template <class T>
    void keep_largest(const BagRows<T>& rows, int64_t width, T* result, int64_t* winners);
)
// clang-format on

}  // namespace tc::cpu
