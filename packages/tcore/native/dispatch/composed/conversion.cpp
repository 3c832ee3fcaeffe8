#include "generated/conversion.h"

#include "dispatch/dispatcher.h"

namespace tc::composed {

Tensor to_device(const Tensor& input, std::optional<Device> device, std::optional<Dtype> dtype,
                 bool non_blocking, bool copy, std::optional<MemoryFormat> format) {
  const bool keeps_layout =
      !format || *format == MemoryFormat::Preserve || *format == input.suggested_format();
  if (!copy && keeps_layout && dtype.value_or(input.dtype()) == input.dtype() &&
      device.value_or(input.device()) == input.device()) {
    return input;
  }
  static NamedOp to_copy("_to_copy");
  return to_copy({input, dtype, device, non_blocking, format});
}

Tensor to_dtype(const Tensor& input, Dtype dtype, bool non_blocking, bool copy,
                std::optional<MemoryFormat> format) {
  return to_device(input, std::nullopt, dtype, non_blocking, copy, format);
}

Tensor to_other(const Tensor& input, const Tensor& other, bool non_blocking, bool copy,
                std::optional<MemoryFormat> format) {
  return to_device(input, other.device(), other.dtype(), non_blocking, copy, format);
}

}  // namespace tc::composed
