// Size: a tuple of ints that stays a Size when sliced, joined or repeated.
#include "python/tensor_type.h"

namespace tc::python {
namespace {

// Takes over `sequence`, which may be null after an error.
PyObject* as_size(PyObject* sequence) {
  return guarded([&] {
    const Object items(PySequence_Tuple(Object(sequence).get()));
    Object size = new_tuple(known.size, PyTuple_GET_SIZE(items.get()));
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items.get()); ++i) {
      PyObject* const item = PyTuple_GET_ITEM(items.get(), i);
      TC_CHECK_AS(TYPE, PyIndex_Check(item), "Size: item ", i, " is a ", type_name(item),
                  ", not an int");
      // A traced size is an int only to isinstance, and must keep its record.
      const int is_int = PyObject_IsInstance(item, reinterpret_cast<PyObject*>(&PyLong_Type));
      if (is_int < 0) raise_python_error();
      Object number(is_int ? Py_NewRef(item) : PyNumber_Index(item));
      PyTuple_SET_ITEM(size.get(), i, number.leak());
    }
    return size.leak();
  });
}

PyObject* construct(PyTypeObject*, PyObject* arguments, PyObject* keywords) {
  return as_size(PyObject_Call(reinterpret_cast<PyObject*>(&PyTuple_Type), arguments, keywords));
}

PyObject* subscript(PyObject* self, PyObject* index) {
  PyObject* const result = PyTuple_Type.tp_as_mapping->mp_subscript(self, index);
  return PySlice_Check(index) ? as_size(result) : result;
}

PyObject* join(PyObject* left, PyObject* right) {
  if (!PyTuple_Check(left) || !PyTuple_Check(right)) Py_RETURN_NOTIMPLEMENTED;
  return as_size(PyTuple_Type.tp_as_sequence->sq_concat(left, right));
}

PyObject* repeat(PyObject* self, Py_ssize_t times) {
  return as_size(PyTuple_Type.tp_as_sequence->sq_repeat(self, times));
}

PyObject* describe(PyObject* self) {
  static Imported prefix("tcore._C", "display_name");
  return guarded([&] {
    const Object items(PySequence_List(self));
    return PyUnicode_FromFormat("%U.Size(%R)", prefix({}).get(), items.get());
  });
}

PyObject* product(PyObject* self, PyObject*) {
  static Imported multiply("math", "prod");
  return guarded([&] { return multiply({self}).leak(); });
}

PyObject* reduce(PyObject* self, PyObject*) {
  return Py_BuildValue("(O(N))", known.size, PySequence_Tuple(self));
}

}  // namespace

PyTypeObject* make_size_type() {
  static PyMethodDef methods[] = {{"numel", product, METH_NOARGS, "The product of the sizes."},
                                  {"__reduce__", reduce, METH_NOARGS, nullptr},
                                  {}};
  PyType_Slot slots[] = {slot(Py_tp_new, construct),      slot(Py_mp_subscript, subscript),
                         slot(Py_nb_add, join),           slot(Py_sq_repeat, repeat),
                         slot(Py_tp_repr, describe),      slot(Py_tp_methods, methods),
                         slot(Py_tp_base, &PyTuple_Type), {}};
  PyType_Spec spec{"tcore.Size", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  return reinterpret_cast<PyTypeObject*>(Object(PyType_FromSpec(&spec)).leak());
}

}  // namespace tc::python
