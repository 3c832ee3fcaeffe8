#include "tensor/dtype.h"

#include <string>

namespace tc {
namespace {

Dtype the_default = Dtype::Float32;

// The dtypes of one rank of operand, promoted together.
struct Rank {
  bool present = false;
  Dtype dtype = Dtype::Bool;

  void add(Dtype other) {
    dtype = present ? promote_types(dtype, other) : other;
    present = true;
  }
};

// A lower rank counts only when it is of a higher category.
Rank outrank(Rank higher, Rank lower) {
  if (!higher.present) return lower;
  if (!lower.present || category(lower.dtype) <= category(higher.dtype)) return higher;
  if (is_float8(higher.dtype)) return {true, promote_types(higher.dtype, lower.dtype)};
  return is_floating(higher.dtype) ? Rank{true, complex_of(higher.dtype)} : lower;
}

}  // namespace

const char* name_of(Dtype dtype) {
  static const char* const names[kDtypeCount] = {
      "bool",    "uint8",    "int8",    "int16",     "int32",         "int64",
      "float16", "bfloat16", "float32", "float64",   "complex64",     "complex128",
      "uint16",  "uint32",   "uint64",  "complex32", "float8_e4m3fn", "float8_e5m2"};
  return names[static_cast<int>(dtype)];
}

const char* name_of(MemoryFormat format) {
  static const char* const names[] = {"contiguous_format", "preserve_format", "channels_last",
                                      "channels_last_3d"};
  return names[static_cast<int>(format)];
}

const char* name_of(TcDeviceType type) {
  static const char* const names[] = {"cpu", "meta", "cuda"};
  return names[type];
}

Dtype promote_types(Dtype a, Dtype b) {
  if (a == b) return a;
  const Dtype low = a < b ? a : b, high = a < b ? b : a;
  if (high == Dtype::Complex32 && !is_limited(low)) {
    return is_inexact(low) ? complex_of(promote_types(real_of(low), Dtype::Float16)) : high;
  }
  if (is_limited(high)) {
    TC_CHECK(is_wide_unsigned(high) && is_floating(low), a, " and ", b,
             " have no common dtype; cast one to the other, or both to a wider one");
    return low;
  }
  if (low == Dtype::UInt8 && high == Dtype::Int8) return Dtype::Int16;
  if (low == Dtype::Float16 && high == Dtype::BFloat16) return Dtype::Float32;
  if (low == Dtype::Float64 && high == Dtype::Complex64) return Dtype::Complex128;
  return high;
}

Dtype result_type(Span<TcValue> operands) {
  Rank dimensioned, zero_dimensional, numbers;
  for (const TcValue& value : operands) {
    switch (value.tag) {
      case TC_TENSOR:
        (value.tensor->rank ? dimensioned : zero_dimensional).add(Dtype(value.tensor->dtype));
        break;
      case TC_BOOLEAN:
        numbers.add(Dtype::Bool);
        break;
      case TC_INT:
        numbers.add(Dtype::Int64);
        break;
      case TC_DOUBLE:
        numbers.add(the_default);
        break;
      case TC_COMPLEX:
        numbers.add(complex_of(the_default));
        break;
    }
  }
  return outrank(dimensioned, outrank(zero_dimensional, numbers)).dtype;
}

Dtype default_dtype() { return the_default; }

void set_default_dtype(Dtype dtype) {
  TC_CHECK_AS(TYPE, set_of(dtype) & kFloating,
              "the default dtype must be a floating one of 16 bits or more, not ", dtype);
  the_default = dtype;
}

void fail_dtype(Dtype dtype, DtypeSet supported) {
  std::string names;
  for (int i = 0; i < kDtypeCount; ++i) {
    if (supported & set_of(Dtype(i))) names.append(names.empty() ? "" : ", ") += name_of(Dtype(i));
  }
  TC_FAIL(NOT_IMPLEMENTED, "not implemented for ", dtype, "; it takes ", names);
}

}  // namespace tc
