// Facts about dtypes, and the step from a dtype to its C++ type.
#pragma once

#include "tcore/value.hpp"
#include "tensor/error.h"
#include "tensor/numbers.h"

namespace tc {

const char* name_of(Dtype dtype);
const char* name_of(MemoryFormat format);
const char* name_of(TcDeviceType type);

constexpr int64_t itemsize(Dtype dtype) {
  constexpr int8_t sizes[kDtypeCount] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16, 2, 4, 8, 4, 1, 1};
  return sizes[static_cast<int>(dtype)];
}
// The dtype that arithmetic is done in: float32 for the halves. uint64 wraps into int64.
constexpr Dtype widened(Dtype d) {
  if (!is_limited(d)) return is_half(d) ? Dtype::Float32 : d;
  return is_float8(d) ? Dtype::Float32 : is_complex(d) ? Dtype::Complex64 : Dtype::Int64;
}
constexpr Dtype real_of(Dtype d) {
  if (d == Dtype::Complex32) return Dtype::Float16;
  return d == Dtype::Complex64 ? Dtype::Float32 : d == Dtype::Complex128 ? Dtype::Float64 : d;
}
constexpr Dtype complex_of(Dtype d) {
  if (real_of(d) == Dtype::Float16) return Dtype::Complex32;
  return real_of(d) == Dtype::Float64 ? Dtype::Complex128 : Dtype::Complex64;
}
// bool < integer < floating < complex
constexpr int category(Dtype d) {
  return is_complex(d) ? 3 : is_floating(d) ? 2 : d != Dtype::Bool;
}
constexpr bool can_cast(Dtype from, Dtype to) { return category(from) <= category(to); }

// Raises for the pairs with a limited dtype that have no common one.
Dtype promote_types(Dtype a, Dtype b);
// The common dtype of tensors and numbers. Within a category, tensors with dimensions outrank
// those without, which outrank numbers. Other values are passed over.
Dtype result_type(Span<TcValue> operands);

Dtype default_dtype();
void set_default_dtype(Dtype dtype);

// Sets of dtypes, a bit for each. None of the named ones has a limited dtype.
using DtypeSet = uint32_t;
constexpr DtypeSet set_of(Dtype dtype) { return 1u << static_cast<int>(dtype); }
constexpr DtypeSet kBool = set_of(Dtype::Bool);
constexpr DtypeSet kIntegers = set_of(Dtype::Float16) - set_of(Dtype::UInt8);
constexpr DtypeSet kHalves = set_of(Dtype::Float16) | set_of(Dtype::BFloat16);
constexpr DtypeSet kFullFloats = set_of(Dtype::Float32) | set_of(Dtype::Float64);
constexpr DtypeSet kFloating = kHalves | kFullFloats;
constexpr DtypeSet kComplex = set_of(Dtype::Complex64) | set_of(Dtype::Complex128);
constexpr DtypeSet kAllDtypes = kBool | kIntegers | kFloating | kComplex;

// Raises NotImplementedError, listing the dtypes that would work.
[[noreturn]] void fail_dtype(Dtype dtype, DtypeSet supported);
inline void check_dtype(Dtype dtype, DtypeSet supported) {
  if (!(set_of(dtype) & supported)) fail_dtype(dtype, supported);
}

#define TC_EACH_DTYPE(X)       \
  X(Bool, bool)                \
  X(UInt8, uint8_t)            \
  X(Int8, int8_t)              \
  X(Int16, int16_t)            \
  X(Int32, int32_t)            \
  X(Int64, int64_t)            \
  X(Float16, Half)             \
  X(BFloat16, BFloat16)        \
  X(Float32, float)            \
  X(Float64, double)           \
  X(Complex64, Complex<float>) \
  X(Complex128, Complex<double>)

template <class T>
struct DtypeOf;
#define TC_DEFINE(name, type) \
  template <>                 \
  struct DtypeOf<type> : std::integral_constant<Dtype, Dtype::name> {};
TC_EACH_DTYPE(TC_DEFINE)
#undef TC_DEFINE
template <class T>
constexpr Dtype kDtypeOf = DtypeOf<T>::value;

// with_type<kFullFloats>(dtype, [&]<class T>() { ... }) instantiates the body for that set only.
template <DtypeSet Supported = kAllDtypes, class Body>
decltype(auto) with_type(Dtype dtype, Body&& body) {
  switch (dtype) {
#define TC_CASE(name, type)                                                                        \
  case Dtype::name:                                                                                \
    if constexpr ((Supported & set_of(Dtype::name)) != 0) return body.template operator()<type>(); \
    break;
    TC_EACH_DTYPE(TC_CASE)
#undef TC_CASE
    default:
      break;
  }
  fail_dtype(dtype, Supported);
}

}  // namespace tc
