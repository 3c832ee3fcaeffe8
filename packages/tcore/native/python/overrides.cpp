#include "python/overrides.h"

namespace tc::python {
namespace {

// Looks in the class alone, through the interpreter's cache, and raises nothing on a miss.
bool defines(PyTypeObject* type, PyObject* name) {
  static Imported disabled("tcore._override_dispatch", "disabled_override");
  PyObject* const found = _PyType_Lookup(type, name);
  return found && found != disabled.get();
}

}  // namespace

bool has_own_function(PyObject* object, bool search_lists) {
  PyTypeObject* const type = Py_TYPE(object);
  if (type == known.tensor || type == known.parameter || type == &PyLong_Type ||
      type == &PyFloat_Type || type == &PySlice_Type || type == &PyBool_Type || object == Py_None) {
    return false;
  }
  if (!is_list_or_tuple(object)) {
    static PyObject* const name = PyUnicode_InternFromString("__torch_function__");
    return defines(type, name);
  }
  for (Py_ssize_t i = 0; search_lists && i < PySequence_Fast_GET_SIZE(object); ++i) {
    if (has_own_function(PySequence_Fast_GET_ITEM(object, i), false)) return true;
  }
  return false;
}

bool intercepts(PyTypeObject* type) {
  static PyObject* const name = PyUnicode_InternFromString("__torch_dispatch__");
  return defines(type, name);
}

PyObject* call_override(PyObject* function, const Given& given) {
  const Object positional(PyTuple_New(given.positional)), keywords(PyDict_New());
  for (int64_t i = 0; i < given.positional; ++i) {
    PyTuple_SET_ITEM(positional.get(), i, Py_NewRef(given.items[i]));
  }
  for (int64_t k = 0; k < given.keyword_count(); ++k) {
    PyObject* const name = PyTuple_GET_ITEM(given.keywords, k);
    if (PyDict_SetItem(keywords.get(), name, given.items[given.positional + k])) {
      raise_python_error();
    }
  }
  static Imported call_function("tcore._override_dispatch", "call_function");
  return call_function({function, positional.get(), keywords.get()}).leak();
}

PyObject* call_override(const char* method, std::initializer_list<PyObject*> arguments) {
  const Object function(PyObject_GetAttrString(reinterpret_cast<PyObject*>(known.tensor), method));
  return call_override(function.get(), {arguments.begin(), int64_t(arguments.size()), nullptr});
}

}  // namespace tc::python
