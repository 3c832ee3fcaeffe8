#include "objects.h"

namespace tautograd {

Object to_python(const Tensor& tensor) {
  return tensor ? Object::checked(api->to_python(tensor.get())) : Object(Py_None);
}

Object to_tuple(Span<Tensor> tensors) {
  Object tuple = Object::checked(PyTuple_New(tensors.size()));
  for (int64_t i = 0; i < tensors.size(); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, to_python(tensors[i]).leak());
  }
  return tuple;
}

Tensor from_python(PyObject* object) {
  TcTensor* tensor = api->from_python(object);
  if (!tensor && object != Py_None) {
    fail(TC_TYPE_ERROR, std::string("expected a tensor or None, got ") + Py_TYPE(object)->tp_name);
  }
  return Tensor(tensor);
}

Span<PyObject*> items_of(PyObject* tuple) {
  if (!PyTuple_Check(tuple)) {
    fail(TC_TYPE_ERROR, std::string("expected a tuple, got ") + Py_TYPE(tuple)->tp_name);
  }
  return {&PyTuple_GET_ITEM(tuple, 0), PyTuple_GET_SIZE(tuple)};
}

std::vector<Tensor> from_tuple(PyObject* tuple) {
  std::vector<Tensor> tensors;
  for (PyObject* item : items_of(tuple)) tensors.push_back(from_python(item));
  return tensors;
}

}  // namespace tautograd
