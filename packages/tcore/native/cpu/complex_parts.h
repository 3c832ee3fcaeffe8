// Lets real kernels work on complex tensors.
#pragma once

#include "tensor/tensor.h"

namespace tc::cpu {

// A view of the real (0) or imaginary (1) parts.
inline Tensor complex_part(const Tensor& tensor, int which) {
  Dims strides = tensor.strides();
  for (int64_t d = 0; d < tensor.rank(); ++d) strides[d] *= tensor.size(d) > 1 ? 2 : 0;
  return tensor_over(Ref<Storage>(tensor.storage()), real_of(tensor.dtype()), tensor.shape(),
                     strides, 2 * tensor.offset() + which);
}

// A complex tensor as its real and imaginary parts, in a last dimension; any other as it is.
inline Tensor as_real(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  Dims shape(tensor.shape()), strides(tensor.strides());
  for (int64_t d = 0; d < shape.size(); ++d) strides[d] = shape[d] > 1 ? 2 * strides[d] : 0;
  shape.push_back(2);
  strides.push_back(1);
  return tensor_over(Ref<Storage>(tensor.storage()), real_of(tensor.dtype()), shape, strides,
                     2 * tensor.offset());
}

}  // namespace tc::cpu
