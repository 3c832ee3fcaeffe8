// The vectorised parts of the variance, and of max and min with their indices.
#pragma once

#include "cpu/isa.h"
#include "cpu/reducer.h"

namespace tc::cpu {

// clang-format off
TC_DECLARE_PER_ISA(
    // Sums, in double, of the elements or of their squared distances from the centers.
    const Reducer& moment_reducer(bool reads_double, bool squares);

    // For `width` lines side by side, whose `length` elements are each `step` elements apart: the
    // largest or smallest value and its first index. NaN beats every number. T is float, double or
    // int64_t, and indices must fit a signed integer of its size.
    template <class T, bool Largest>
    void find_extremes(const T* input, int64_t length, int64_t step, int64_t width, T* values,
                       int64_t* indices);
)
// clang-format on

}  // namespace tc::cpu
