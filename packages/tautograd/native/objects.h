// Python objects, held and called from the engine. Failures throw tc::ext::Error.
#pragma once

#include <vector>

#include "tensors.h"

namespace tautograd {

// An owning pointer, which may be null.
class Object {
 public:
  Object() = default;
  explicit Object(PyObject* borrowed) : object_(Py_XNewRef(borrowed)) {}
  // Takes the result of a function of Python's C API.
  static Object checked(void* owned) {
    if (!owned) fail(TC_PYTHON_ERROR);
    Object handle;
    handle.object_ = static_cast<PyObject*>(owned);
    return handle;
  }
  Object(const Object& other) : Object(other.object_) {}
  Object(Object&& other) noexcept : object_(other.leak()) {}
  Object& operator=(Object other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Object() { Py_XDECREF(object_); }

  PyObject* get() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  PyObject* leak() { return std::exchange(object_, nullptr); }

  template <class... Objects>
  Object operator()(const Objects&... arguments) const {
    const Object held = *this;  // the call may drop the owner
    return checked(PyObject_CallFunctionObjArgs(held.get(), arguments.get()..., nullptr));
  }

 private:
  PyObject* object_ = nullptr;
};

// For Python's cycle collector.
struct Visitor {
  int (*visit)(void* object, void* context);
  void* context;
  int status = 0;

  void operator()(const Object& object) {
    if (object && status == 0) status = visit(object.get(), context);
  }
};

// None stands for a null tensor, both ways.
Object to_python(const Tensor& tensor);
Object to_tuple(Span<Tensor> tensors);
Tensor from_python(PyObject* object);
std::vector<Tensor> from_tuple(PyObject* tuple);
Span<PyObject*> items_of(PyObject* tuple);

}  // namespace tautograd
