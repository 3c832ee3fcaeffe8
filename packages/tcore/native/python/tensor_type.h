// TensorBase, the native base class of Tensor, and the files that fill its slots.
//
// It is a plain heap type and not a nanobind class because Parameter and Buffer answer isinstance
// through metaclasses of their own, and nanobind's metaclass cannot be subclassed.
#pragma once

#include "python/objects.h"

namespace tc::python {

using Slots = std::vector<PyType_Slot>;

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

PyTypeObject* make_tensor_base();
PyTypeObject* make_size_type();

void add_attribute_slots(Slots& slots);
void add_indexing_slots(Slots& slots);
void add_operator_slots(Slots& slots);

// A new CPU tensor from a number or nested sequences of them.
Tensor from_nested(PyObject* data, std::optional<Dtype> dtype);
Object to_nested(const Tensor& tensor);

}  // namespace tc::python
