// Typed views of the plain values in abi.h.
#pragma once

#include "tcore/abi.h"
#include "tcore/containers.hpp"

namespace tc {

enum class Dtype : uint8_t {
  Bool = TC_BOOL,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  UInt16,
  UInt32,
  UInt64,
  Complex32,
  Float8E4M3,
  Float8E5M2,
};
constexpr int kDtypeCount = TC_FLOAT8_E5M2 + 1;

// Dtypes that can be stored, moved and cast, but that have no kernels of their own.
constexpr bool is_limited(Dtype d) { return d >= Dtype::UInt16; }
constexpr bool is_wide_unsigned(Dtype d) { return d >= Dtype::UInt16 && d <= Dtype::UInt64; }
constexpr bool is_float8(Dtype d) { return d == Dtype::Float8E4M3 || d == Dtype::Float8E5M2; }
constexpr bool is_floating(Dtype d) {
  return (d >= Dtype::Float16 && d <= Dtype::Float64) || is_float8(d);
}
constexpr bool is_complex(Dtype d) {
  return d == Dtype::Complex64 || d == Dtype::Complex128 || d == Dtype::Complex32;
}
constexpr bool is_inexact(Dtype d) { return is_floating(d) || is_complex(d); }
constexpr bool is_integer(Dtype d) {
  return (d >= Dtype::UInt8 && d <= Dtype::Int64) || is_wide_unsigned(d);
}
constexpr bool is_half(Dtype d) { return d == Dtype::Float16 || d == Dtype::BFloat16; }

enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

struct Device : TcDevice {
  constexpr Device(TcDeviceType kind = TC_CPU, int number = -1)
      : TcDevice{static_cast<int8_t>(kind), static_cast<int8_t>(number)} {}
  constexpr Device(TcDevice device) : TcDevice(device) {}
  constexpr bool is_cpu() const { return type == TC_CPU; }
  constexpr bool is_meta() const { return type == TC_META; }
  constexpr bool operator==(const Device& o) const { return type == o.type && index == o.index; }
};

constexpr bool exceeds_int64(const TcValue& value) { return value.tag == TC_INT && value.size; }

constexpr TcValue none_value() { return {TC_NONE, 0, {.integer = 0}}; }
constexpr TcValue int_value(int64_t i) { return {TC_INT, 0, {.integer = i}}; }
constexpr TcValue double_value(double d) { return {TC_DOUBLE, 0, {.real = d}}; }
constexpr TcValue bool_value(bool b) { return {TC_BOOLEAN, 0, {.integer = b}}; }
constexpr TcValue complex_value(const double* parts) { return {TC_COMPLEX, 2, {.reals = parts}}; }
constexpr TcValue dtype_value(Dtype d) { return {TC_DTYPE, 0, {.integer = int64_t(d)}}; }
constexpr TcValue device_value(Device d) { return {TC_DEVICE, 0, {.device = d}}; }
constexpr TcValue format_value(MemoryFormat f) {
  return {TC_MEMORY_FORMAT, 0, {.integer = int64_t(f)}};
}
constexpr TcValue string_value(const char* text) {
  return {TC_STRING, uint32_t(__builtin_strlen(text)), {.text = text}};
}
constexpr TcValue ints_value(IntSpan items) {
  return {TC_INT_LIST, uint32_t(items.size()), {.integers = items.data()}};
}
constexpr TcValue doubles_value(Span<double> items) {
  return {TC_DOUBLE_LIST, uint32_t(items.size()), {.reals = items.data()}};
}
constexpr TcValue tensor_value(TcTensor* tensor) {
  return {tensor ? TC_TENSOR : TC_NONE, 0, {.tensor = tensor}};
}
constexpr TcValue tensors_value(Span<TcTensor*> items) {
  return {TC_TENSOR_LIST, uint32_t(items.size()), {.tensors = items.data()}};
}

constexpr bool is_number(const TcValue& value) {
  return value.tag >= TC_INT && value.tag <= TC_COMPLEX;
}

}  // namespace tc
