#include "generated/storages.h"

#include "tensor/geometry.h"
#include "tensor/rebinding.h"

namespace tc::shapes {

void take_memory(const Tensor& input, const Tensor& source) {
  TC_CHECK(source.dtype() == input.dtype(), "a ", input.dtype(), " tensor cannot take ",
           source.dtype(), " memory");
  TC_CHECK(source.device() == input.device(), "a tensor on ", input.device(),
           " cannot take memory on ", source.device());
  rebind(input, source);
}

void take_window(const Tensor& input, const Tensor& source, int64_t offset, IntSpan size,
                 IntSpan stride) {
  TC_CHECK(source.is_contiguous(), "the source must be contiguous, but its strides are ",
           source.strides());
  int64_t start = 0;
  TC_CHECK(offset >= 0 && !__builtin_add_overflow(offset, source.offset(), &start),
           "the storage offset ", offset, " is out of range");
  const Dims strides = stride.empty() ? contiguous_strides(size) : Dims(stride);
  source.storage()->grow(bytes_reached(size, strides, start, source.itemsize()));
  take_memory(input, source.view(size, strides, start));
}

}  // namespace tc::shapes
