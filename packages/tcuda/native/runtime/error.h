// Raising errors whose messages hold values.
#pragma once

#include "tcore/extension.hpp"

namespace tcuda {

using namespace tc;
using ext::api;

std::string text_of(IntSpan items);
std::string text_of(Dtype dtype);
std::string text_of(Device device);
inline std::string text_of(std::string_view text) { return std::string(text); }
template <class T>
  requires std::is_arithmetic_v<T>
std::string text_of(T number) {
  return std::to_string(number);
}

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void raise(TcStatus status, const Pieces&... pieces) {
  ext::fail(status, (text_of(pieces) + ...));
}

// The dispatcher puts the op's name in front.
#define TCUDA_CHECK_AS(kind, condition, ...) \
  if (!(condition)) [[unlikely]]             \
  ::tcuda::raise(TC_##kind##_ERROR, __VA_ARGS__)
#define TCUDA_CHECK(condition, ...) TCUDA_CHECK_AS(RUNTIME, condition, __VA_ARGS__)

}  // namespace tcuda
