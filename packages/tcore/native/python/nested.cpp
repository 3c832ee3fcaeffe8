// Tensors from and to nested Python lists.
#include "python/tensor_type.h"

namespace tc::python {
namespace {

bool is_sequence(PyObject* object) {
  if (is_list_or_tuple(object)) return true;
  TC_CHECK_AS(TYPE, !PyUnicode_Check(object), "a str is not data for a tensor");
  if (is_tensor(object) || !PySequence_Check(object)) return false;
  if (PySequence_Size(object) >= 0) return true;
  PyErr_Clear();  // an array with no dimensions
  return false;
}

// The sizes met by following first items.
Dims shape_of(PyObject* data) {
  Dims shape;
  for (Object item = Object::borrow(data); is_sequence(item.get());) {
    TC_CHECK_AS(VALUE, shape.size() < TC_MAX_RANK, "the data is nested more than ", TC_MAX_RANK,
                " deep");
    shape.push_back(PySequence_Size(item.get()));
    if (shape.back() < 0) raise_python_error();
    if (shape.back() == 0) break;
    item = Object(PySequence_GetItem(item.get(), 0));
  }
  return shape;
}

template <class Visit>
void for_each_leaf(PyObject* data, IntSpan shape, int64_t dim, Visit& visit) {
  if (dim == shape.size()) return visit(data);
  TC_CHECK_AS(TYPE, is_sequence(data), "dimension ", dim, " of the data should be a sequence of ",
              shape[dim], " items, but one is a ", type_name(data));
  const Object items(PySequence_Tuple(data));  // a copy, which reading an item cannot change
  TC_CHECK_AS(VALUE, PyTuple_GET_SIZE(items.get()) == shape[dim], "dimension ", dim,
              " of the data has sequences of both ", shape[dim], " and ",
              PyTuple_GET_SIZE(items.get()), " items");
  for (int64_t i = 0; i < shape[dim]; ++i) {
    for_each_leaf(PyTuple_GET_ITEM(items.get(), i), shape, dim + 1, visit);
  }
}

// A tensor with one element, for a leaf that is not one of Python's own numbers.
Tensor leaf_tensor(PyObject* leaf) {
  static Imported convert("tcore._construction", "leaf_from");
  const Object object = is_tensor(leaf) ? Object::borrow(leaf) : convert({leaf});
  const Tensor& tensor = unwrap(object.get());
  TC_CHECK_AS(VALUE, tensor.numel() == 1,
              "a tensor inside a list must have one element, not shape ", tensor.shape(),
              "; use stack to join tensors");
  return tensor;
}

Dtype dtype_of_leaf(PyObject* leaf) {
  if (PyFloat_CheckExact(leaf)) return default_dtype();
  if (PyBool_Check(leaf)) return Dtype::Bool;
  if (PyLong_Check(leaf)) return Dtype::Int64;
  if (PyComplex_CheckExact(leaf)) return complex_of(default_dtype());
  return leaf_tensor(leaf).dtype();
}

Scalar value_of_leaf(PyObject* leaf, Dtype dtype) {
  if (PyLong_Check(leaf) && is_inexact(dtype)) {  // which may be beyond 64 bits
    const double value = PyLong_AsDouble(leaf);
    if (value == -1 && PyErr_Occurred()) raise_python_error();
    return value;
  }
  const std::optional<Scalar> number = is_tensor(leaf) ? std::nullopt : number_from(leaf);
  const Scalar value = number ? *number : item_of(leaf_tensor(leaf), "reading a list");
  TC_CHECK_AS(TYPE, !value.is_complex() || is_complex(dtype) || dtype == Dtype::Bool,
              "the complex value ", value.value(), " cannot be stored as ", dtype);
  if (is_integer(dtype)) value.check_fits(dtype);
  return value;
}

Object list_from(const char* element, const Tensor& tensor, int64_t dim) {
  if (dim == tensor.rank()) return to_python(Scalar::load(element, tensor.dtype()));
  Object list(PyList_New(tensor.size(dim)));
  for (int64_t i = 0; i < tensor.size(dim); ++i) {
    const char* const row = element + i * tensor.stride(dim) * tensor.itemsize();
    PyList_SET_ITEM(list.get(), i, list_from(row, tensor, dim + 1).leak());
  }
  return list;
}

}  // namespace

Tensor from_nested(PyObject* data, std::optional<Dtype> dtype) try {
  const Dims shape = shape_of(data);
  if (!dtype) {
    auto widen = [&](PyObject* leaf) {
      const Dtype next = dtype_of_leaf(leaf);
      dtype = promote_types(dtype.value_or(next), next);
    };
    for_each_leaf(data, shape, 0, widen);
  }
  Tensor result = empty(shape, dtype.value_or(default_dtype()));
  char* element = result.bytes();
  auto store = [&](PyObject* leaf) {
    value_of_leaf(leaf, result.dtype()).store(element, result.dtype());
    element += result.itemsize();
  };
  for_each_leaf(data, shape, 0, store);
  if (thread_state.inference) result->flags |= TC_INFERENCE;
  return result;
} catch (Error& error) {
  error.op = "tensor";
  throw;
}

Object to_nested(const Tensor& tensor) {
  const Tensor held = readable(tensor, "tolist").alias();  // a finaliser could change the tensor
  return list_from(held.bytes(), held, 0);
}

}  // namespace tc::python
