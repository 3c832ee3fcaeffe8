// The elementary functions of a complex number, from the C library.
#pragma once

#include "cpu/scalar/real.h"
#include "tensor/dtype.h"

namespace tc::cpu::scalar {

template <class T>
struct Native;
template <>
struct Native<float> {
  using type = __complex__ float;
};
template <>
struct Native<double> {
  using type = __complex__ double;
};

template <class T>
auto native(Complex<T> z) {
  return typename Native<T>::type{z.re, z.im};
}

#define TC_UNARY(name)                                  \
  inline Complex<float> name(Complex<float> z) {        \
    const auto value = __builtin_c##name##f(native(z)); \
    return {__real__ value, __imag__ value};            \
  }                                                     \
  inline Complex<double> name(Complex<double> z) {      \
    const auto value = __builtin_c##name(native(z));    \
    return {__real__ value, __imag__ value};            \
  }
// clang-format off
TC_UNARY(sqrt) TC_UNARY(exp) TC_UNARY(log)
TC_UNARY(sin) TC_UNARY(cos) TC_UNARY(tan) TC_UNARY(asin) TC_UNARY(acos) TC_UNARY(atan)
TC_UNARY(sinh) TC_UNARY(cosh) TC_UNARY(tanh) TC_UNARY(asinh) TC_UNARY(acosh) TC_UNARY(atanh)
#undef TC_UNARY
    // clang-format on

    // Here so that `div` compiles for every dtype: its rule lets no complex number be rounded.
    template <class T>
    Complex<T> trunc(Complex<T>) {
  fail_dtype(kDtypeOf<Complex<T>>, kIntegers | kFloating);
}

}  // namespace tc::cpu::scalar
