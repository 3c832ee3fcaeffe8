#include "runtime/error.h"

namespace tcuda {

std::string text_of(IntSpan items) {
  std::string text = "(";
  for (int64_t i = 0; i < items.size(); ++i) text += (i ? ", " : "") + std::to_string(items[i]);
  return text + ")";
}

std::string text_of(Dtype dtype) {
  static const char* const names[kDtypeCount] = {
      "bool",    "uint8",    "int8",    "int16",     "int32",         "int64",
      "float16", "bfloat16", "float32", "float64",   "complex64",     "complex128",
      "uint16",  "uint32",   "uint64",  "complex32", "float8_e4m3fn", "float8_e5m2"};
  return names[int(dtype)];
}

std::string text_of(Device device) {
  return device.is_cpu() ? "cpu" : "cuda:" + std::to_string(device.index);
}

}  // namespace tcuda
