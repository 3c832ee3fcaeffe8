#include "python/objects.h"

#include "dispatch/queue.h"
#include "python/generators.h"
#include "python/transforms.h"

namespace tc::python {
namespace {

std::optional<Scalar> builtin_number(PyObject* object) {
  if (PyBool_Check(object)) return Scalar(object == Py_True);
  if (PyLong_Check(object)) {
    int overflows = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflows);
    if (!overflows) return Scalar(value);
    const uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred()) return Scalar::from_unsigned(large);
    PyErr_Clear();
    TC_FAIL(RUNTIME, "an integer overflows 64 bits");
  }
  if (PyFloat_Check(object)) return Scalar(PyFloat_AS_DOUBLE(object));
  if (!PyComplex_Check(object)) return std::nullopt;
  return Scalar(Complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)));
}

template <class Make>
Object tuple_from(PyTypeObject* type, int64_t size, Make&& make) {
  Object tuple = new_tuple(type, size);
  for (int64_t i = 0; i < size; ++i) PyTuple_SET_ITEM(tuple.get(), i, Object(make(i)).leak());
  return tuple;
}

}  // namespace

void raise_python_error() { throw Error{TC_PYTHON_ERROR, ""}; }

void set_python_error(const Error& error) {
  if (error.status == TC_PYTHON_ERROR) return;
  PyObject* const classes[] = {PyExc_SystemError, PyExc_RuntimeError, PyExc_ValueError,
                               PyExc_TypeError,   PyExc_IndexError,   PyExc_NotImplementedError};
  PyErr_Format(classes[error.status], "%s", error.message().c_str());
}

PyObject* Imported::get() {
  if (!object_) {
    const Object module(PyImport_ImportModule(module_));
    object_ = Object(PyObject_GetAttrString(module.get(), name_)).leak();
  }
  return object_;
}

PyObject* wrap(Tensor tensor) {
  if (!tensor) Py_RETURN_NONE;
  if (tensor->object) return Py_NewRef(static_cast<PyObject*>(tensor->object));
  return wrap_as(known.tensor, std::move(tensor));
}

PyObject* wrap_as(PyTypeObject* type, Tensor tensor) {
  // A collection started by the allocation could run code that wraps this same tensor.
  const bool shared = tensor->references > 1;
  const bool collecting = shared && PyGC_Disable();
  PyObject* const object = type->tp_alloc(type, 0);
  if (collecting) PyGC_Enable();
  if (!object) raise_python_error();
  tensor->object = object;
  if (shared) Py_INCREF(object);
  new (&reinterpret_cast<TensorObject*>(object)->tensor) Tensor(std::move(tensor));
  return object;
}

Object new_tuple(PyTypeObject* type, int64_t size) {
  if (type == &PyTuple_Type) return Object(PyTuple_New(size));
  return Object(type->tp_alloc(type, size));
}

Object tuple_of(IntSpan items, PyTypeObject* type) {
  return tuple_from(type, items.size(), [&](int64_t i) { return PyLong_FromLongLong(items[i]); });
}

PyObject* device_object(Device device) {
  if (device.type != TC_CUDA) return known.devices[device.type];
  TC_CHECK(device.index >= 0, "the device ", device, " needs an index");
  PyObject*& object = known.gpus[device.index];
  if (!object) {
    auto* const type = reinterpret_cast<PyObject*>(known.device);
    object = Object(PyObject_CallFunction(type, "si", "cuda", int(device.index))).leak();
  }
  return object;
}

Object to_python(const Scalar& number) { return to_python(number.value()); }

Object to_python(const TcValue& value) {
  switch (value.tag) {
    case TC_TENSOR:
      return Object(wrap(as_tensor(value)));
    case TC_INT:
      return Object(exceeds_int64(value) ? PyLong_FromUnsignedLongLong(value.integer)
                                         : PyLong_FromLongLong(value.integer));
    case TC_DOUBLE:
      return Object(PyFloat_FromDouble(value.real));
    case TC_BOOLEAN:
      return Object(PyBool_FromLong(value.integer));
    case TC_COMPLEX:
      return Object(PyComplex_FromDoubles(value.reals[0], value.reals[1]));
    case TC_INT_LIST:
      return tuple_of(as_ints(value));
    case TC_DOUBLE_LIST:
      return tuple_from(&PyTuple_Type, value.size,
                        [&](int64_t i) { return PyFloat_FromDouble(value.reals[i]); });
    case TC_TENSOR_LIST:
      return tuple_from(&PyTuple_Type, value.size,
                        [&](int64_t i) { return wrap(as_tensors(value)[i]); });
    case TC_STRING:
      return Object(PyUnicode_FromStringAndSize(value.text, value.size));
    case TC_DTYPE:
      return Object::borrow(known.dtypes[value.integer]);
    case TC_DEVICE:
      return Object::borrow(device_object(value.device));
    case TC_MEMORY_FORMAT:
      return Object::borrow(known.formats[value.integer]);
    case TC_GENERATOR:
      return Object(wrap_generator(value.pointer));
    default:
      return Object::borrow(Py_None);
  }
}

// By name, so that importing tcore need not import NumPy.
bool is_numpy_scalar(PyObject* object) {
  for (PyTypeObject* type = Py_TYPE(object); type; type = type->tp_base) {
    if (std::strcmp(type->tp_name, "numpy.generic") == 0) return true;
  }
  return false;
}

std::optional<Scalar> number_from(PyObject* object) {
  if (const std::optional<Scalar> number = builtin_number(object)) return number;
  if (!is_numpy_scalar(object)) return std::nullopt;
  return builtin_number(Object(PyObject_CallMethod(object, "item", nullptr)).get());
}

std::optional<Dtype> dtype_from(PyObject* object) {
  for (int i = 0; i < kDtypeCount; ++i) {
    if (object == known.dtypes[i]) return Dtype(i);
  }
  const auto* const type = reinterpret_cast<PyTypeObject*>(object);
  if (type == &PyBool_Type) return Dtype::Bool;
  if (type == &PyLong_Type) return Dtype::Int64;
  if (type == &PyFloat_Type) return Dtype::Float64;
  if (type == &PyComplex_Type) return Dtype::Complex128;
  return std::nullopt;
}

std::optional<MemoryFormat> format_from(PyObject* object) {
  for (int i = 0; i < 4; ++i) {
    if (object == known.formats[i]) return MemoryFormat(i);
  }
  return std::nullopt;
}

std::optional<Device> device_from(PyObject* object) {
  if (object == known.devices[TC_CPU]) return Device();
  if (object == known.gpus[0]) return Device(TC_CUDA, 0);
  const bool is_index = PyLong_Check(object) && !PyBool_Check(object);
  if (Py_TYPE(object) != known.device && !PyUnicode_Check(object) && !is_index) return std::nullopt;
  static Imported usable("tcore._device", "usable");
  const Object device = usable({object});
  if (device.get() == known.devices[TC_CPU]) return Device();
  if (device.get() == known.devices[TC_META]) return Device(TC_META);
  return Device(TC_CUDA,
                PyLong_AsLong(Object(PyObject_GetAttrString(device.get(), "index")).get()));
}

void require_data(const Tensor& tensor, const char* action) {
  require_one_sample(tensor, action);
  TC_CHECK(!tensor.has(TC_WRAPPER), action, ": a wrapper subclass has no data of its own");
  TC_CHECK_AS(NOT_IMPLEMENTED, !tensor.device().is_meta(), action, ": a meta tensor has no data");
  finish_pending(*tensor.storage(), Access::Read);
}

Tensor readable(const Tensor& tensor, const char* action) {
  require_data(tensor, action);
  if (tensor.device().is_cpu()) return tensor;
  static NamedOp to_copy("_to_copy");
  const Scoped unseen(thread_state, ThreadState());
  return to_copy({tensor.alias(), std::nullopt, Device()});
}

Scalar item_of(const Tensor& tensor, const char* action) {
  TC_CHECK(tensor.numel() == 1, action, ": it needs one element, but the tensor has shape ",
           tensor.shape());
  return Scalar::load(readable(tensor, action).bytes(), tensor.dtype());
}

}  // namespace tc::python
