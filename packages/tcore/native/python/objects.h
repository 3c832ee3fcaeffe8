// Tensors, errors and the other values of ops, as Python objects.
#pragma once

#include <Python.h>

#include "dispatch/dispatcher.h"
#include "tensor/exception.h"

namespace tc::python {

struct TensorObject {
  PyObject_HEAD Tensor tensor;
};

// The classes and constants that the package defines in Python and registers at import.
struct Known {
  PyTypeObject* tensor_base;
  PyTypeObject* tensor;
  PyTypeObject* parameter;
  PyTypeObject* size;
  PyTypeObject* device;
  PyObject* dtypes[kDtypeCount];
  PyObject* formats[4];
  PyObject* devices[2];          // the CPU and meta
  PyObject* gpus[INT8_MAX + 1];  // by index, each made on first use
  PyObject* strided;
};
inline Known known;
inline const TcAutograd* autograd_hooks = nullptr;

// Throws the exception that Python has set.
[[noreturn]] void raise_python_error();
void set_python_error(const Error& error);

// An owned reference. Making one from null throws Python's exception.
class Object {
 public:
  Object() = default;
  explicit Object(PyObject* owned) : pointer_(owned) {
    if (!owned) raise_python_error();
  }
  static Object borrow(PyObject* borrowed) { return Object(Py_XNewRef(borrowed)); }
  Object(Object&& other) noexcept : pointer_(other.leak()) {}
  Object& operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object() { Py_XDECREF(pointer_); }

  PyObject* get() const { return pointer_; }
  PyObject* leak() { return std::exchange(pointer_, nullptr); }

 private:
  PyObject* pointer_ = nullptr;
};

// Runs the body of a slot: an exception becomes Python's, and the slot returns null or -1.
template <class Body>
auto guarded(Body&& body) -> decltype(body()) try {
  return body();
} catch (...) {
  set_python_error(current_error());
  if constexpr (std::is_pointer_v<decltype(body())>) {
    return nullptr;
  } else {
    return -1;
  }
}

// An attribute of a module, imported on first use and then kept.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}
  PyObject* get();
  Object operator()(std::initializer_list<PyObject*> arguments) {
    return Object(PyObject_Vectorcall(get(), arguments.begin(), arguments.size(), nullptr));
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

inline bool is_tensor(PyObject* object) {
  PyTypeObject* const type = Py_TYPE(object);
  return type == known.tensor || type == known.parameter ||
         PyType_IsSubtype(type, known.tensor_base);
}
inline const Tensor& unwrap(PyObject* object) {
  return reinterpret_cast<TensorObject*>(object)->tensor;
}
// A new reference to the tensor's one object, which is made if need be; None for a null tensor.
PyObject* wrap(Tensor tensor);
// Gives a tensor that has no object yet one of that class.
PyObject* wrap_as(PyTypeObject* type, Tensor tensor);

// An instance of a subclass of tuple, with its items still to be set.
Object new_tuple(PyTypeObject* type, int64_t size);
Object tuple_of(IntSpan items, PyTypeObject* type = &PyTuple_Type);
Object to_python(const Scalar& number);
Object to_python(const TcValue& value);
PyObject* device_object(Device device);  // borrowed
inline const char* type_name(PyObject* object) { return Py_TYPE(object)->tp_name; }
inline bool is_list_or_tuple(PyObject* object) {
  return PyType_FastSubclass(Py_TYPE(object), Py_TPFLAGS_TUPLE_SUBCLASS | Py_TPFLAGS_LIST_SUBCLASS);
}

// Each is empty when the object is of another type. Numbers include NumPy's scalars.
std::optional<Scalar> number_from(PyObject* object);
std::optional<Dtype> dtype_from(PyObject* object);
std::optional<MemoryFormat> format_from(PyObject* object);
// Raises for a device that no installed package provides.
std::optional<Device> device_from(PyObject* object);
bool is_numpy_scalar(PyObject* object);

// Raises unless the tensor has elements of its own. `action` starts the message.
void require_data(const Tensor& tensor, const char* action);
// The tensor, or a copy of it if it is on a GPU. Raises if it has no elements to read.
Tensor readable(const Tensor& tensor, const char* action);
// The value of a tensor with one element.
Scalar item_of(const Tensor& tensor, const char* action);

}  // namespace tc::python
