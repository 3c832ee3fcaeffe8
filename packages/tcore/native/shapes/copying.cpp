#include "generated/copying.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

void check_transfer(const Tensor& source, Dtype dtype, Device device) {
  TC_CHECK_AS(NOT_IMPLEMENTED, !source.device().is_meta() || device.is_meta(),
              "cannot copy out of a meta tensor, which has no data; use to_empty() to move a "
              "module off the meta device");
  if (is_complex(source.dtype()) && !is_complex(dtype) && dtype != Dtype::Bool) {
    warn({"casting ", source.dtype(), " to ", dtype, " discards the imaginary part"});
  }
}

}  // namespace

void copy_into(const Tensor& input, const Tensor& src, bool) {
  if (!(input.shape() == src.shape())) broadcast_strides(src, input.shape());
  check_writable(input);
  check_transfer(src, input.dtype(), input.device());
}

// A fill may write to an expanded tensor: every write to a location agrees.
void fill_with_number(const Tensor& input, Scalar value) { value.check_fits(input.dtype()); }

void fill_with_tensor(const Tensor& input, const Tensor& value) {
  TC_CHECK(value.rank() == 0, "the value must have no dimensions, but its shape is ",
           value.shape());
  check_transfer(value, input.dtype(), input.device());
}

void zero(const Tensor&) {}

Tensor clone(const Tensor& input, std::optional<MemoryFormat> format) {
  return empty_like(input, input.dtype(), input.device(), format.value_or(MemoryFormat::Preserve));
}

Tensor to_copy(const Tensor& input, std::optional<Dtype> dtype, std::optional<Device> device, bool,
               std::optional<MemoryFormat> format) {
  const Dtype type = dtype.value_or(input.dtype());
  const Device place = device.value_or(input.device());
  check_transfer(input, type, place);
  return empty_like(input, type, place, format.value_or(MemoryFormat::Preserve));
}

}  // namespace tc::shapes
