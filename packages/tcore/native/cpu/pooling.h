// Pooling on contiguous memory, for any number of pooled dimensions.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace tc::cpu {

// The positions begin, begin + dilation, ... below `end`, all inside the input.
struct PoolWindow {
  int64_t begin, end;
};

// Input and output are (planes, positions, inner), where `inner` is 1 unless channels come last.
//
// Only the last pooled dimension is described by windows. The others are flattened into lines, and
// a table lists the input lines under each output line, so that the kernels need not know the rank.
struct PoolPlan {
  int64_t planes, inner;
  int64_t input_positions, input_width;
  int64_t output_lines, output_width;
  // Output line i covers the lines at positions line_starts[first_line[i] .. first_line[i + 1]).
  const int64_t* first_line;
  const int64_t* line_starts;
  const PoolWindow* columns;
  int64_t kernel, stride, padding, dilation;  // of the last dimension; kernel is 0 if irregular
};

// A mean divides its sum by of_line[line] * of_column[column].
template <class T>
struct PoolDivisors {
  static constexpr int kSpare = 16;  // readable values after the last column's
  const T *of_line, *of_column;
};

// `indices` may be null. A window that dilation leaves with only padding has the index -1.
TC_DECLARE_PER_ISA(template <class T>
                   void pool_maxima(const PoolPlan&, const T* input, T* output, int64_t* indices);
                   template <class T>
                   void pool_means(const PoolPlan&, PoolDivisors<T>, const T* input, T* output);
                   template <class T> void pool_means_backward(const PoolPlan&, PoolDivisors<T>,
                                                               const T* grad, T* grad_input);)

}  // namespace tc::cpu
