// Raising errors. A message holds no op name: the dispatcher puts that in front.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "tcore/value.hpp"

namespace tc {

// One part of a message. Lists of integers print as shapes: (2, 3).
struct Piece {
  Piece(const char* text) : value(string_value(text)) {}
  template <class T>
    requires std::is_integral_v<T>
  Piece(T number) : value(std::is_same_v<T, bool> ? bool_value(number) : int_value(number)) {}
  Piece(double number) : value(double_value(number)) {}
  Piece(IntSpan shape) : value(ints_value(shape)) {}
  Piece(const Dims& shape) : value(ints_value(shape)) {}
  Piece(Dtype dtype) : value(dtype_value(dtype)) {}
  Piece(Device device) : value(device_value(device)) {}
  Piece(MemoryFormat format) : value(format_value(format)) {}
  Piece(const TcValue& any) : value(any) {}
  template <class Text>
    requires std::is_same_v<typename Text::value_type, char>
  Piece(const Text& text) : value{TC_STRING, uint32_t(text.size()), {.text = text.data()}} {}

  TcValue value;
};

[[noreturn, gnu::cold]] void raise(TcStatus status, std::initializer_list<Piece> pieces);
// A UserWarning. It throws if warnings are errors.
[[gnu::cold]] void warn(std::initializer_list<Piece> pieces);

}  // namespace tc

// TC_FAIL(INDEX, "index ", i, " is out of range") raises an IndexError; likewise RUNTIME, VALUE,
// TYPE and NOT_IMPLEMENTED. TC_CHECK raises a RuntimeError unless its condition holds.
#define TC_FAIL(kind, ...) ::tc::raise(TC_##kind##_ERROR, {__VA_ARGS__})
#define TC_CHECK_AS(kind, condition, ...) \
  do {                                    \
    if (!(condition)) [[unlikely]]        \
      TC_FAIL(kind, __VA_ARGS__);         \
  } while (false)
#define TC_CHECK(condition, ...) TC_CHECK_AS(RUNTIME, condition, __VA_ARGS__)
