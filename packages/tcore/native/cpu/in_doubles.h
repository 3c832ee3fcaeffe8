// Applying a slow scalar function to tensors of one floating dtype, in float64 and row-major order.
#pragma once

#include "cpu/cast.h"
#include "tensor/walk.h"

namespace tc::cpu {

// Sets the elements numbered [begin, end) of `result` to f(operands...), which broadcast to it.
template <class Function, class... Operands>
void map_in_doubles(int64_t begin, int64_t end, Function f, const Tensor& result,
                    const Operands&... operands) {
  constexpr int64_t kBlock = 128;
  constexpr int kCount = sizeof...(Operands);
  Walk walk(result.shape());
  (walk.add(operands), ...);
  walk.add(result).merge().run(begin, end, [&](char* const* at, const int64_t* steps, int64_t n) {
    double values[kCount + 1][kBlock];
    for (int64_t done = 0; done < n; done += kBlock) {
      const int64_t length = n - done < kBlock ? n - done : kBlock;
      const auto stored = [&](int k) {
        return Row{at[k] + done * steps[k], steps[k], result.dtype()};
      };
      const auto widened = [&](int k) { return dense_row(values[k], Dtype::Float64); };
      for (int k = 0; k < kCount; ++k) cast_row(widened(k), stored(k), length);
      [&]<int... K>(std::integer_sequence<int, K...>) {
        for (int64_t i = 0; i < length; ++i) values[kCount][i] = f(values[K][i]...);
      }(std::make_integer_sequence<int, kCount>());
      cast_row(stored(kCount), widened(kCount), length);
    }
  });
}

}  // namespace tc::cpu
