// The vectorised parts of softmax, its logarithm and the cross entropy. T is float or double.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// `width` lines side by side, whose `length` elements are each `step` elements apart.
struct Strip {
  int64_t length, step, width;
};

// log(sum(exp(line))) in two terms, since adding them would round away much of the second.
template <class T>
struct LogSumExp {
  T largest, rest;
};

// clang-format off
TC_DECLARE_PER_ISA(
    template <class T>
    void softmax_strip(Strip strip, bool is_log, const T* input, T* result);
    template <class T>
    void softmax_backward_strip(Strip strip, bool is_log, const T* grad, const T* output, T* result);

    template <class T>
    LogSumExp<T> log_sum_exp(const T* line, int64_t length);
    // result = scale * softmax(line)
    template <class T>
    void scaled_softmax(const T* line, int64_t length, LogSumExp<T> known, T scale, T* result);
)
// clang-format on

}  // namespace tc::cpu
