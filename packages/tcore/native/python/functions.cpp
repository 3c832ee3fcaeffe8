// The callables that users see: each op name, bound once over its overloads, and the wrapper that
// lets a Python function be overridden in the same way.
#include <Python.h>
#include <structmember.h>

#include "python/calls.h"
#include "python/casters.h"
#include "python/overrides.h"

namespace tc::python {
namespace {

struct Function {
  PyObject_HEAD vectorcallfunc call;
  PyObject* dict;
  PyObject* weak_references;
  PyObject* name;
  PyObject* body;          // of a wrapper
  PyObject* casting_body;  // which runs instead under autocast
  SmallVector<const Op*, 4> overloads;
  bool is_method;
  bool names_errors;
};

PyTypeObject* function_type;
PyTypeObject* method_type;  // binds to an instance, as a Python function does

Function& as_function(PyObject* object) { return *reinterpret_cast<Function*>(object); }

PyObject* call_op(PyObject* self, PyObject* const* items, size_t count, PyObject* keywords) {
  const Function& function = as_function(self);
  const Given given{items, PyVectorcall_NARGS(count), keywords};
  try {
    if (is_overridden(items, given.count())) return call_override(self, given);
    Arguments arguments;
    const Op& op = arguments.match(function.overloads, given, function.is_method);
    Object result(invoke(op, arguments.values()));
    if (arguments.pins_memory()) [[unlikely]] {
      result = Object(PyObject_CallMethod(result.get(), "pin_memory", nullptr));
    }
    if (arguments.requires_grad() && is_tensor(result.get())) {
      set_requires_grad(unwrap(result.get()), true);
    }
    return result.leak();
  } catch (...) {
    Error error = current_error();
    error.op = PyUnicode_AsUTF8(function.name);
    set_python_error(error);
    return nullptr;
  }
}

PyObject* call_wrapped(PyObject* self, PyObject* const* items, size_t count, PyObject* keywords) {
  return guarded([&] {
    const Function& function = as_function(self);
    const Given given{items, PyVectorcall_NARGS(count), keywords};
    if (is_overridden(items, given.count())) return call_override(self, given);
    PyObject* const body = thread_state.autocast ? function.casting_body : function.body;
    PyObject* const result = PyObject_Vectorcall(body, items, count, keywords);
    if (!result && function.names_errors) name_python_error(function.name);
    return result;
  });
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(as_function(self).dict);
  Py_VISIT(as_function(self).body);
  Py_VISIT(as_function(self).casting_body);
  return 0;
}

void deallocate(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Function& function = as_function(self);
  if (function.weak_references) PyObject_ClearWeakRefs(self);
  Py_XDECREF(function.dict);
  Py_XDECREF(function.name);
  Py_XDECREF(function.body);
  Py_XDECREF(function.casting_body);
  function.overloads.~SmallVector();
  PyTypeObject* const type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* bind_to(PyObject* self, PyObject* instance, PyObject*) {
  return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

PyObject* qualified_name(PyObject* self, PyObject*) {
  return PyObject_GetAttrString(self, "__qualname__");
}

// Text that is rarely wanted comes from Python when it is.
PyObject* describe(PyObject* self) {
  static Imported text("tcore._op_text", "describe");
  return guarded([&] { return text({self}).leak(); });
}

PyObject* get_doc(PyObject* self, void*) {
  if (PyObject* own = PyDict_GetItemString(as_function(self).dict, "__doc__"))
    return Py_NewRef(own);
  static Imported text("tcore._op_text", "docstring");
  return guarded([&] { return text({self}).leak(); });
}

int set_doc(PyObject* self, PyObject* text, void*) {
  return PyDict_SetItemString(as_function(self).dict, "__doc__", text ? text : Py_None);
}

PyObject* get_signatures(PyObject* self, void*) {
  return guarded([&] {
    const auto& overloads = as_function(self).overloads;
    Object texts(PyTuple_New(overloads.size()));
    for (int64_t i = 0; i < overloads.size(); ++i) {
      PyTuple_SET_ITEM(texts.get(), i, to_python(string_value(overloads[i]->signature)).leak());
    }
    return texts.leak();
  });
}

PyObject* get_is_factory(PyObject* self, void*) {
  bool found = false;
  for (const Op* op : as_function(self).overloads) {
    found |= op->has(Op::kFactory) && !op->plain->tensor_arguments;
  }
  return PyBool_FromLong(found);
}

PyTypeObject* make_type(const char* name, bool binds) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Function, dict), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Function, weak_references), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr},
      {"__doc__", get_doc, set_doc, nullptr, nullptr},
      {"signatures", get_signatures, nullptr, nullptr, nullptr},
      {"is_factory", get_is_factory, nullptr, nullptr, nullptr},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", qualified_name, METH_NOARGS, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(deallocate)},
                         {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                         {Py_tp_repr, reinterpret_cast<void*>(describe)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {Py_tp_methods, methods},
                         {binds ? Py_tp_descr_get : 0, reinterpret_cast<void*>(bind_to)},
                         {}};
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                         Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                         (binds ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0);
  PyType_Spec spec{name, sizeof(Function), 0, flags, slots};
  return reinterpret_cast<PyTypeObject*>(Object(PyType_FromSpec(&spec)).leak());
}

nb::object make_function(PyTypeObject* type, vectorcallfunc call, nb::str name) {
  nb::object object = handed_over(Object(type->tp_alloc(type, 0)));
  Function& function = as_function(object.ptr());
  new (&function.overloads) decltype(function.overloads);
  function.call = call;
  function.name = name.inc_ref().ptr();
  function.dict = Object(PyDict_New()).leak();
  object.attr("__name__") = name;
  return object;
}

template <class Wanted>
nb::object bind(PyTypeObject* type, const char* op_name, nb::str name, nb::str module,
                nb::str qualified, Wanted wanted) {
  nb::object object = make_function(type, call_op, name);
  Function& function = as_function(object.ptr());
  for (const Op* op : overloads_of(op_name)) {
    if (wanted(*op)) function.overloads.push_back(op);
  }
  TC_CHECK_AS(VALUE, !function.overloads.empty(), "there is no op ", op_name);
  function.is_method = type == method_type;
  object.attr("__module__") = module;
  object.attr("__qualname__") = qualified;
  return object;
}

}  // namespace

void bind_functions(nb::module_& module) {
  function_type = make_type("tcore._C.Function", false);
  method_type = make_type("tcore._C.Method", true);
  module.attr("Function") = nb::handle(reinterpret_cast<PyObject*>(function_type));
  module.attr("Method") = nb::handle(reinterpret_cast<PyObject*>(method_type));

  module.def("bind_function", [](const char* op_name, nb::str name, nb::str home) {
    return bind(function_type, op_name, name, home, name,
                [](const Op& op) { return op.has(Op::kFunction); });
  });
  module.def("bind_method", [](const char* op_name, nb::str name) {
    return bind(method_type, op_name, name, nb::str("tcore"), nb::str("Tensor.{}").format(name),
                [](const Op& op) { return op.has(Op::kMethod); });
  });
  // All the overloads of a name, or with `overload` only that one.
  module.def("bind_op", [](nb::str name, nb::str overload) {
    const char* const only = overload.c_str();
    return bind(function_type, name.c_str(), name, nb::str("tcore.ops"),
                *only ? nb::str("{}.{}").format(name, overload) : name,
                [&](const Op& op) { return !*only || std::strcmp(op.overload, only) == 0; });
  });
  module.def("overload_names", [](const char* name) {
    nb::list names;
    for (const Op* op : overloads_of(name)) names.append(op->overload);
    return names;
  });
  module.def("op_names", [] {
    nb::set names;
    for (const Op* op : all_ops()) names.add(op->name);
    return names;
  });
  module.def("wrap_function",
             [](nb::callable body, nb::callable casting_body, nb::str name, bool names_errors) {
               nb::object object = make_function(method_type, call_wrapped, name);
               as_function(object.ptr()).body = body.release().ptr();
               as_function(object.ptr()).casting_body = casting_body.release().ptr();
               as_function(object.ptr()).names_errors = names_errors;
               return object;
             });
  module.def("is_overridden", [](nb::tuple items) {
    return is_overridden(PySequence_Fast_ITEMS(items.ptr()), items.size());
  });
}

}  // namespace tc::python
