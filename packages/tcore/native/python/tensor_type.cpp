// The life of a tensor's Python object.
#include "python/tensor_type.h"

namespace tc::python {
namespace {

PyObject* refuse_construction(PyTypeObject*, PyObject*, PyObject*) {
  PyErr_SetString(PyExc_TypeError, "TensorBase cannot be instantiated; use Tensor");
  return nullptr;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  if (Tensor tensor = std::move(reinterpret_cast<TensorObject*>(self)->tensor)) {
    tensor->object = nullptr;
  }
  PyTypeObject* const type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

// Whatever else holds the tensor keeps this object alive, so the object can answer for all that
// the tensor holds.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  const TensorImpl* const tensor = unwrap(self).get();
  if (!tensor) return 0;
  for (const TensorImpl* held : {tensor->grad.get(), tensor->base.get()}) {
    // Its own object holds one reference, so the other one is what keeps that object alive.
    if (held && held->references == 2) Py_VISIT(static_cast<PyObject*>(held->object));
  }
  if (!tensor->autograd) return 0;
  return autograd_hooks->traverse(tensor->autograd, reinterpret_cast<int (*)(void*, void*)>(visit),
                                  arg);
}

int clear(PyObject* self) {
  if (TensorImpl* const tensor = unwrap(self).get()) {
    tensor->grad = {};
    if (tensor->autograd) autograd_hooks->clear(tensor->autograd);
  }
  return 0;
}

}  // namespace

PyTypeObject* make_tensor_base() {
  Slots slots{slot(Py_tp_new, refuse_construction), slot(Py_tp_dealloc, deallocate),
              slot(Py_tp_traverse, traverse), slot(Py_tp_clear, clear),
              slot(Py_tp_hash, PyBaseObject_Type.tp_hash)};
  add_attribute_slots(slots);
  add_indexing_slots(slots);
  add_operator_slots(slots);
  slots.push_back({});
  PyType_Spec spec{"tcore._C.TensorBase", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots.data()};
  return reinterpret_cast<PyTypeObject*>(Object(PyType_FromSpec(&spec)).leak());
}

}  // namespace tc::python
