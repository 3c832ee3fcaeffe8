// What the rest of the extension asks the handler of function transforms (tcore.transforms).
#pragma once

#include "python/objects.h"

namespace tc::python {

bool ask_transforms(const char* question, const Tensor& tensor);

// Whether the tensor stands for many samples, so that its memory must not be read as one.
inline bool is_batched(const Tensor& tensor) {
  return tensor.has(kTransformed) && ask_transforms("is_batched", tensor);
}

// Whether a derivative that `requires_grad` does not show would be lost with the tensor.
inline bool is_differentiated(const Tensor& tensor) {
  return tensor.has(kTransformed) && ask_transforms("is_differentiated", tensor);
}

// Raises for a batched tensor. `action` starts the message.
void require_one_sample(const Tensor& tensor, const char* action);

// Lets the transforms follow `twin`, which autograd keeps in the place of `tensor`.
void announce_twin(const Tensor& tensor, const Tensor& twin);

}  // namespace tc::python
