// Pointing a tensor at other memory, as `x.data = y` and `x.set_(y)` do.
#pragma once

#include "tensor/tensor.h"

namespace tc {

// The tensor keeps its identity and its count of writes, and stops being a view.
inline void rebind(const Tensor& tensor, const Tensor& source) {
  TC_CHECK(source.device().is_meta() == tensor.device().is_meta(), "a tensor on ", tensor.device(),
           " cannot take data on ", source.device());
  if (!tensor->counter) {
    Ref<Storage> counter = Storage::allocate(0);
    counter->version = tensor->version();
    tensor->counter = std::move(counter);
  }
  const Ref<Storage> old(tensor.storage());  // freeing it may run Python, so it goes last
  tensor->set_geometry(source.shape(), source.strides(), source.offset());
  tensor->dtype = source->dtype;
  tensor->set_storage(Ref<Storage>(source.storage()));
  tensor->base = {};
}

}  // namespace tc
