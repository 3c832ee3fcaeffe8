// The element types, and conversion between any two of them.
#pragma once

#include "builtins.h"
#include "tensor/float8.h"
#include "tensor/numbers.h"

namespace tc {

// As far as kernels tell dtypes apart at run time, with the values of tcore's enumeration.
enum class Dtype : uint8_t { Bool, Float16 = 6, BFloat16 };
constexpr bool is_half(Dtype d) { return d == Dtype::Float16 || d == Dtype::BFloat16; }

}  // namespace tc

#include "arguments.h"

namespace tc {

struct ComplexHalf {
  Half re, im;
};

// A launcher names a dtype by these.
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
using float16_t = Half;
using bfloat16_t = BFloat16;
using float32_t = float;
using float64_t = double;
using complex32_t = ComplexHalf;
using complex64_t = Complex<float>;
using complex128_t = Complex<double>;
using float8_e4m3fn_t = Float8E4M3;
using float8_e5m2_t = Float8E5M2;

template <class T>
constexpr bool kIsFloat8 = std::is_any_of<T, Float8E4M3, Float8E5M2>;

// The type that arithmetic on T is done in.
template <class T>
using Wide = std::conditional_t<
    kIsHalf<T> || kIsFloat8<T>, float,
    std::conditional_t<
        std::is_same_v<T, ComplexHalf>, Complex<float>,
        std::conditional_t<std::is_any_of<T, uint16_t, uint32_t, uint64_t>, int64_t, T>>>;

#ifdef __CUDA_ARCH__
template <>
inline float convert<float, Half>(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

template <>
inline Half convert<Half, float>(float value) {
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}

#if __CUDA_ARCH__ >= 800
template <>
inline BFloat16 convert<BFloat16, float>(float value) {
  BFloat16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}
#endif
#endif

// tcore's convert, for every element type and from a Number too.
template <class To, class From>
To to(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Number>) {
    if constexpr (std::is_same_v<To, bool>) {
      return value.truth;
    } else if constexpr (std::is_integral_v<To>) {
      return To(value.integer);
    } else if constexpr (kIsComplex<Wide<To>>) {
      return to<To>(Complex<double>(value.real, value.imaginary));
    } else if constexpr (std::is_same_v<To, double>) {
      return value.real;
    } else {
      return to<To>(value.single);
    }
  } else if constexpr (std::is_same_v<From, ComplexHalf>) {
    return to<To>(Complex<float>(to<float>(value.re), to<float>(value.im)));
  } else if constexpr (std::is_same_v<To, ComplexHalf>) {
    const Complex<float> wide = to<Complex<float>>(value);
    return {to<Half>(wide.re), to<Half>(wide.im)};
  } else if constexpr (kIsFloat8<From>) {
    return to<To>(float(value));
  } else if constexpr (kIsFloat8<To>) {
    return To(to<float>(value));
  } else if constexpr (kIsHalf<From> || kIsHalf<To>) {
    return convert<To>(convert<float>(value));
  } else {
    return convert<To>(value);
  }
}

template <class T>
Wide<T> widen(T value) {
  return to<Wide<T>>(value);
}

template <class T>
constexpr T highest() {
  if constexpr (std::is_floating_point_v<T>) {
    return T(__builtin_inf());
  } else {
    return std::is_signed_v<T> ? T(~uint64_t{0} >> (65 - 8 * sizeof(T))) : T(~uint64_t{0});
  }
}

template <class T>
constexpr T lowest() {
  return std::is_unsigned_v<T>         ? T(0)
         : std::is_floating_point_v<T> ? T(-highest<T>())
                                       : T(-highest<T>() - 1);
}

}  // namespace tc
