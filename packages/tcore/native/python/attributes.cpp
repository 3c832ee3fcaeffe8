// The properties of a tensor, and its conversions to Python's numbers.
#include "python/calls.h"
#include "python/tensor_type.h"
#include "python/transforms.h"
#include "tensor/rebinding.h"

namespace tc::python {
namespace {

template <PyObject* (*Read)(const Tensor&)>
PyObject* getter(PyObject* self, void*) {
  return guarded([&] { return Read(unwrap(self)); });
}

template <void (*Write)(const Tensor&, PyObject*)>
int setter(PyObject* self, PyObject* value, void*) {
  return guarded([&] { return Write(unwrap(self), value ? value : Py_None), 0; });
}

PyObject* shape(const Tensor& t) { return tuple_of(t.shape(), known.size).leak(); }
PyObject* ndim(const Tensor& t) { return PyLong_FromLong(t.rank()); }
PyObject* dtype(const Tensor& t) { return Py_NewRef(known.dtypes[t->dtype]); }
PyObject* device(const Tensor& t) { return Py_NewRef(device_object(t.device())); }
PyObject* requires_grad(const Tensor& t) { return PyBool_FromLong(t.requires_grad()); }
PyObject* leaf(const Tensor& t) { return PyBool_FromLong(is_leaf(t)); }
PyObject* version(const Tensor& t) { return PyLong_FromUnsignedLong(t->version()); }
PyObject* base(const Tensor& t) { return wrap(t->base); }
PyObject* grad(const Tensor& t) { return wrap(t->grad); }

// Writes through it do not count as versions of the tensor.
PyObject* data(const Tensor& tensor) {
  static NamedOp detach("detach");
  if (tensor.has(TC_INTERCEPTED | kTransformed)) return wrap(detach({tensor}));
  Tensor alias = tensor.alias();
  alias->counter = Storage::allocate(0);
  return wrap(std::move(alias));
}

void write_requires_grad(const Tensor& tensor, PyObject* value) {
  TC_CHECK(PyBool_Check(value), "requires_grad: it must be a bool, not ", type_name(value));
  TC_CHECK(is_leaf(tensor), "requires_grad: it can be set only on a leaf;",
           " use detach() for a tensor with a history");
  set_requires_grad(tensor, value == Py_True);
}

void write_grad(const Tensor& tensor, PyObject* value) {
  if (value == Py_None) {
    tensor->grad = {};
    return;
  }
  TC_CHECK_AS(TYPE, is_tensor(value), "grad: it must be a tensor or None, not ", type_name(value));
  const Tensor& given = unwrap(value);
  TC_CHECK(!given.is(tensor), "grad: a tensor cannot be its own gradient");
  TC_CHECK(given.dtype() == tensor.dtype() && given.shape() == tensor.shape() &&
               given.device() == tensor.device(),
           "grad: the tensor is ", tensor.dtype(), " ", tensor.shape(), " on ", tensor.device(),
           ", but the gradient is ", given.dtype(), " ", given.shape(), " on ", given.device());
  tensor->grad = given;
}

void write_data(const Tensor& tensor, PyObject* value) {
  TC_CHECK_AS(TYPE, is_tensor(value), "data: it must be a tensor, not ", type_name(value));
  const Tensor& given = unwrap(value);
  TC_CHECK(!tensor.requires_grad() || is_inexact(given.dtype()),
           "data: a tensor that requires a gradient cannot hold ", given.dtype());
  TC_CHECK(!tensor.has(TC_WRAPPER) && !given.has(TC_WRAPPER),
           "data: a wrapper subclass has no data to exchange");
  TC_CHECK(!tensor.has(kTransformed) && !is_batched(given),
           "data: it cannot be assigned for a tensor that a function transform follows; use copy_");
  rebind(tensor, given);
}

Py_ssize_t length(PyObject* self) {
  if (unwrap(self).rank()) return unwrap(self).size(0);
  PyErr_SetString(PyExc_TypeError, "len: a tensor with no dimensions has no length");
  return -1;
}

int truth(PyObject* self) {
  return guarded([&]() -> int {
    TC_CHECK(unwrap(self).numel() == 1, "bool: the truth of a tensor of shape ",
             unwrap(self).shape(), " is ambiguous; use any() or all()");
    return item_of(unwrap(self), "bool").to<bool>();
  });
}

Scalar real_item(const Tensor& tensor, const char* action) {
  TC_CHECK_AS(VALUE, tensor.numel() == 1, action,
              ": it needs one element, but the tensor has shape ", tensor.shape());
  const Scalar value = item_of(tensor, action);
  value.check_fits(Dtype::Float64);
  return value.is_complex() ? value.to<double>() : value;
}

PyObject* to_float(PyObject* self) {
  return guarded([&] { return PyFloat_FromDouble(real_item(unwrap(self), "float").to<double>()); });
}

PyObject* to_int(PyObject* self) {
  return guarded([&] { return PyNumber_Long(to_python(real_item(unwrap(self), "int")).get()); });
}

PyObject* to_index(PyObject* self) {
  return guarded([&] {
    const Tensor& tensor = unwrap(self);
    TC_CHECK_AS(TYPE, tensor.numel() == 1 && !is_inexact(tensor.dtype()),
                "only an integer tensor with one element is an index, not ", tensor.dtype(), " ",
                tensor.shape());
    return PyLong_FromLongLong(item_of(tensor, "index").to<int64_t>());
  });
}

}  // namespace

void add_attribute_slots(Slots& slots) {
  static PyGetSetDef properties[] = {
      {"shape", getter<shape>, nullptr, "The size of each dimension.", nullptr},
      {"ndim", getter<ndim>, nullptr, "The number of dimensions.", nullptr},
      {"dtype", getter<dtype>, nullptr, "The type of the elements.", nullptr},
      {"device", getter<device>, nullptr, "Where the elements are.", nullptr},
      {"requires_grad", getter<requires_grad>, setter<write_requires_grad>,
       "Whether ops on it are recorded for differentiation.", nullptr},
      {"is_leaf", getter<leaf>, nullptr, "Whether no recorded op made it.", nullptr},
      {"grad", getter<grad>, setter<write_grad>, "The accumulated gradient, or None.", nullptr},
      {"data", getter<data>, setter<write_data>, "The same memory, hidden from autograd.", nullptr},
      {"_version", getter<version>, nullptr, "The number of writes so far.", nullptr},
      {"_base", getter<base>, nullptr, "The tensor that it is a view of, or None.", nullptr},
      {}};
  slots.insert(slots.end(),
               {slot(Py_tp_getset, properties), slot(Py_mp_length, length), slot(Py_nb_bool, truth),
                slot(Py_nb_float, to_float), slot(Py_nb_int, to_int), slot(Py_nb_index, to_index)});
}

}  // namespace tc::python
