#include "libraries/library.h"

#include <dlfcn.h>

namespace tcuda {
namespace {

PyObject* checked(PyObject* object) {
  if (!object) ext::fail(TC_PYTHON_ERROR);
  return object;
}

}  // namespace

bool Library::load() {
  PyObject* const module = checked(PyImport_ImportModule("tcuda.libraries"));
  PyObject* const handle = PyObject_CallMethod(module, "_open", "s", name_);
  Py_DECREF(module);
  handle_ = PyLong_AsVoidPtr(checked(handle));
  Py_DECREF(handle);
  return tried_ = true;
}

void* Library::find(const char* function) const {
  void* const found = dlsym(handle_, function);
  TCUDA_CHECK(found, "the installed ", name_, " has no ", function, ": upgrade it");
  return found;
}

void Library::warn_of_refusal(const std::string& problem) {
  if (std::exchange(warned_, true)) return;
  if (PyErr_WarnFormat(PyExc_UserWarning, 1,
                       "%s refused %s, so a slower kernel runs. This is said only once.", name_,
                       problem.c_str())) {
    ext::fail(TC_PYTHON_ERROR);
  }
}

Setting::Setting(const char* module, const char* object, const char* name)
    : owner_(checked(PyImport_ImportModule(module))),
      name_(checked(PyUnicode_InternFromString(name))) {
  if (object) owner_ = checked(PyObject_GetAttrString(owner_, object));
}

template <class Read>
auto Setting::read(Read convert) const {
  PyObject* const value = checked(PyObject_GetAttr(owner_, name_));
  const int64_t result = convert(value);
  Py_DECREF(value);
  if (result == -1 && PyErr_Occurred()) ext::fail(TC_PYTHON_ERROR);
  return result;
}

bool Setting::is_on() const { return read(PyObject_IsTrue); }

int64_t Setting::integer() const {
  return read([](PyObject* value) { return value == Py_None ? 0 : PyLong_AsLongLong(value); });
}

bool Setting::equals(const char* text) const {
  return read([&](PyObject* value) {
    return PyUnicode_Check(value) && PyUnicode_CompareWithASCIIString(value, text) == 0;
  });
}

}  // namespace tcuda
