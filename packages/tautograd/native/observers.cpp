#include "observers.h"

#include <algorithm>

#include "history.h"

namespace tautograd {
namespace {

// Plain pointers, because a thread's destructors run without the GIL.
constinit thread_local PyObject* saved_hooks = nullptr;
constinit thread_local PyObject* site_maker = nullptr;

void replace(PyObject*& place, Object fresh) {
  observers_set += bool(fresh) - bool(place);
  PyObject* const old = std::exchange(place, fresh.leak());
  Py_XDECREF(old);
}

// Whether `packed`, or an item of it, is a tensor that a write to `tensor` would change.
bool shares_writes(PyObject* packed, TcTensor* tensor) {
  const auto shares = [&](PyObject* item) {
    TcTensor* const other = api->from_python(item);
    return other && api->write_count(other) == api->write_count(tensor);
  };
  if (!PyTuple_Check(packed)) return shares(packed);
  const Span<PyObject*> items = items_of(packed);
  return std::any_of(items.begin(), items.end(), shares);
}

void pack(SavedTensor& saved, const Object& hooks) {
  Tensor given = saved.tensor;
  Edge origin = saved.origin;
  if (!origin && !saved.own_result) origin = edge_of(given.get());
  if (given->flags & TC_HAS_HISTORY) given = alias_of(given.get());
  const GradMode off(false);
  const Object packed = Object(items_of(hooks.get())[0])(to_python(given));
  if (version_of(given.get()) != saved.version) {
    fail(TC_RUNTIME_ERROR, "a pack hook modified its input inplace: change a clone instead");
  }
  if (saved.freed) return;
  saved.packed = Object::checked(PyTuple_Pack(2, items_of(hooks.get())[1], packed.get()));
  saved.origin = std::move(origin);
  saved.tensor = shares_writes(packed.get(), given.get()) ? given : Tensor();
}

Object method(const Object& site, const char* name) {
  return Object::checked(PyObject_GetAttrString(site.get(), name));
}

// Takes the error that is being handled, as a Python exception.
Object take_exception(const Error& error) {
  set_python_error(error);
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Object::checked(value);
}

}  // namespace

int observers_set = 0;

void set_saved_hooks(Object hooks) {
  if (hooks && items_of(hooks.get()).size() != 2) fail(TC_TYPE_ERROR, "expected a pair of hooks");
  replace(saved_hooks, std::move(hooks));
}

void set_site_maker(Object make) { replace(site_maker, std::move(make)); }

void run_observers(Node& node) {
  if (site_maker) node.site = Object(site_maker)();
  const Object hooks(saved_hooks);
  if (!hooks) return;
  for (SavedTensor& saved : node.saved) {
    if (saved.tensor && saved.checked) pack(saved, hooks);
  }
}

void apply_watched(Node& node, Tensor* grads, const bool* needed, Tensor* results) {
  const Object site = node.site;
  const Object name = Object::checked(PyUnicode_FromString(node.name()));
  const Object step = method(site, "begin")(name, to_tuple({grads, node.outputs.count}));
  try {
    node.apply(grads, needed, results);
  } catch (const Error& error) {
    const Object exception = take_exception(error);
    method(step, "fail")(exception);
    PyErr_SetObject(PyExceptionInstance_Class(exception.get()), exception.get());
    fail(TC_PYTHON_ERROR);
  }
  std::vector<Tensor> used;
  for (uint32_t e = 0; e < node.edges.count; ++e) used.push_back(needed[e] ? results[e] : Tensor());
  method(step, "end")(to_tuple(used));
}

}  // namespace tautograd
