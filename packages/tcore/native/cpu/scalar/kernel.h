// Turns the functor of a pointwise entry into a kernel that takes one element at a time.
#pragma once

#include "cpu/pointwise.h"
#include "cpu/scalar/exact.h"
#include "cpu/scalar/special.h"

namespace tc::cpu::scalar {

template <class Functor, class T>
void kernel(void* out, const void* const* inputs, int64_t count, const void* parameters,
            PointwiseOptions options) {
  // GCC vectorises no loop that loads a bool.
  using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  const Stored* from[Functor::kOperands];
  for (int k = 0; k < Functor::kOperands; ++k) from[k] = static_cast<const Stored*>(inputs[k]);
  T p[Functor::kParameters + 1] = {};
  std::memcpy(p, parameters, Functor::kParameters * sizeof(T));
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < count; ++i) {
    T x[Functor::kOperands];
    for (int k = 0; k < Functor::kOperands; ++k) x[k] = from[k][i];
    static_cast<Stored*>(out)[i] = Functor::apply(x, p, options);
  }
}

}  // namespace tc::cpu::scalar
