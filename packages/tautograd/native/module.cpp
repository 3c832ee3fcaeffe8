// The extension tautograd._C. The package's Python files check arguments and give it a face.
#include <nanobind/nanobind.h>

#include "accumulate.h"
#include "engine.h"
#include "function.h"
#include "history.h"
#include "observers.h"
#include "record.h"

namespace nb = nanobind;

namespace tautograd {
namespace {

// The base of every `grad_fn`. A plain heap type, since each op has a subclass made in Python.
struct NodeObject {
  PyObject head;
  Node* node;
};

PyTypeObject* node_type = nullptr;
PyObject* class_for_name = nullptr;

Node*& node_in(PyObject* object) { return reinterpret_cast<NodeObject*>(object)->node; }

void node_dealloc(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  if (Node* node = node_in(self)) {
    if (node->object == self) node->object = nullptr;
    node->release();
  }
  type->tp_free(self);
  Py_DECREF(type);
}

int node_traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Visitor visitor{reinterpret_cast<int (*)(void*, void*)>(visit), arg};
  if (const Node* node = node_in(self); node && node->has_one_owner()) node->traverse(visitor);
  return visitor.status;
}

int node_clear(PyObject* self) {
  if (Node* node = node_in(self); node && node->has_one_owner()) node->clear();
  return 0;
}

nb::object make_node_type() {
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(node_dealloc)},
                                {Py_tp_traverse, reinterpret_cast<void*>(node_traverse)},
                                {Py_tp_clear, reinterpret_cast<void*>(node_clear)},
                                {0, nullptr}};
  static PyType_Spec spec = {"tautograd._C.NodeBase", sizeof(NodeObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
  node_type = reinterpret_cast<PyTypeObject*>(Object::checked(PyType_FromSpec(&spec)).leak());
  return nb::borrow(reinterpret_cast<PyObject*>(node_type));
}

nb::object give(Object object) { return object ? nb::steal(object.leak()) : nb::none(); }

nb::object wrap(Node& node) {
  // An object whose count is zero is being freed, and its weak references may get here.
  if (node.object && Py_REFCNT(node.object) > 0) return nb::borrow(node.object);
  const Object type = Object(class_for_name)(Object::checked(PyUnicode_FromString(node.name())));
  auto* const kind = reinterpret_cast<PyTypeObject*>(type.get());
  if (!PyType_Check(type.get()) || !PyType_IsSubtype(kind, node_type)) {
    fail(TC_TYPE_ERROR, "the class of a node must derive from NodeBase");
  }
  Object object = Object::checked(kind->tp_alloc(kind, 0));
  node.retain();
  node_in(object.get()) = &node;
  node.object = object.get();
  return give(std::move(object));
}

nb::object wrap(const Edge& edge) {
  return edge ? nb::make_tuple(wrap(*edge->node), edge->index()) : nb::make_tuple(nb::none(), 0);
}

Node& as_node(nb::handle object) {
  if (!PyObject_TypeCheck(object.ptr(), node_type) || !node_in(object.ptr())) {
    fail(TC_TYPE_ERROR, "expected a node of a graph, such as a tensor's grad_fn");
  }
  return *node_in(object.ptr());
}

Tensor as_tensor(nb::handle object) {
  if (object.is_none()) fail(TC_TYPE_ERROR, "expected a tensor, got None");
  return from_python(object.ptr());
}

std::vector<Tensor> as_tensors(nb::handle tuple) {
  std::vector<Tensor> tensors;
  for (PyObject* item : items_of(tuple.ptr())) tensors.push_back(as_tensor(item));
  return tensors;
}

// Like dict.setdefault: Python makes the containers, and the graph keeps them.
nb::object keep_first(Object& place, nb::handle fresh) {
  if (!place) place = Object(fresh.ptr());
  return give(place);
}

nb::object tensor_hooks(nb::handle object, nb::handle fresh) {
  const Tensor tensor = as_tensor(object);
  const Edge edge = edge_of(tensor.get());
  if (!edge) return nb::borrow(fresh);
  edge->node->hooked = true;
  if (!is_leaf_with_grad(tensor.get())) return keep_first(edge->hooks, fresh);
  return keep_first(edge->hooks, keep_first(state_of(tensor.get()).hooks, fresh));
}

nb::object backward(const char* caller, nb::handle roots, nb::handle seeds, nb::handle inputs,
                    bool keep_graph, bool create_graph, bool accumulate, bool allow_unused,
                    nb::handle begin_span) {
  Request request{caller,
                  as_tensors(roots),
                  from_tuple(seeds.ptr()),
                  as_tensors(inputs),
                  keep_graph,
                  create_graph,
                  accumulate,
                  allow_unused,
                  Object(begin_span.is_none() ? nullptr : begin_span.ptr())};
  if (request.seeds.size() != request.roots.size()) {
    fail(TC_RUNTIME_ERROR, std::string(caller) + ": got " + std::to_string(request.roots.size()) +
                               " outputs and " + std::to_string(request.seeds.size()) +
                               " gradients; each output needs one, or None");
  }
  return give(to_tuple(run_backward(std::move(request))));
}

nb::object saved_tensors(nb::handle link) {
  Node* const node = node_of(link.ptr());
  if (!node) fail(TC_RUNTIME_ERROR, "saved_tensors: the graph that saved them has been freed");
  const nb::object held = wrap(*node);
  std::vector<Tensor> tensors;
  for (const SavedTensor& saved : node->saved) tensors.push_back(saved.unpack(*node));
  return give(to_tuple(tensors));
}

void bind_tensors(nb::module_& m) {
  m.def("edge", [](nb::handle tensor) { return wrap(edge_of(as_tensor(tensor).get())); });
  m.def("is_leaf_with_grad", [](nb::handle t) { return is_leaf_with_grad(as_tensor(t).get()); });
  m.def("retain_grad", [](nb::handle tensor) { retain_grad(as_tensor(tensor).get()); });
  m.def("retains_grad", [](nb::handle tensor) {
    const TensorState* state = find_state(as_tensor(tensor).get());
    return state && state->retains_grad;
  });
  m.def("tensor_hooks", tensor_hooks);
  m.def("post_accumulate_hooks", [](nb::handle tensor, nb::handle fresh) {
    return keep_first(state_of(as_tensor(tensor).get()).post_accumulate_hooks, fresh);
  });
  m.def("increment_version", [](nb::handle t) { ++*api->write_count(as_tensor(t).get()); });
}

void bind_nodes(nb::module_& m) {
  m.attr("NodeBase") = make_node_type();
  m.def("set_node_classes", [](nb::handle make) { class_for_name = Object(make.ptr()).leak(); });
  m.def("next_functions", [](nb::handle node) {
    nb::list edges;
    for (const Edge& edge : as_node(node).edges) edges.append(wrap(edge));
    return edges;
  });
  m.def("pre_hooks",
        [](nb::handle n, nb::handle h) { return keep_first(as_node(n).pre_hooks, h); });
  m.def("post_hooks",
        [](nb::handle n, nb::handle h) { return keep_first(as_node(n).post_hooks, h); });
  m.def("metadata", [](nb::handle n, nb::handle h) { return keep_first(as_node(n).metadata, h); });
  m.def("leaf", [](nb::handle node) { return give(to_python(Tensor(leaf_of(as_node(node))))); });
  m.def("context", [](nb::handle node) { return give(Object(context_of(as_node(node)))); });
}

void bind_functions(nb::module_& m) {
  m.def("record_function", [](nb::handle context, const char* name, nb::handle run,
                              nb::handle inputs, nb::handle outputs, nb::handle dirty,
                              nb::handle constant, nb::handle to_save, bool materialize) {
    return give(record_function({context.ptr(), run.ptr(), inputs.ptr(), outputs.ptr(), dirty.ptr(),
                                 constant.ptr(), to_save.ptr()},
                                name, materialize));
  });
  m.def("saved_tensors", saved_tensors);
  m.def("node_of", [](nb::handle link) {
    Node* const node = node_of(link.ptr());
    return node ? wrap(*node) : nb::none();
  });
}

void bind_observers(nb::module_& m) {
  const auto taking_none = [](void (*set)(Object)) {
    return [set](nb::handle given) { set(given.is_none() ? Object() : Object(given.ptr())); };
  };
  m.def("set_saved_hooks", taking_none(set_saved_hooks), nb::arg().none());
  m.def("set_site_maker", taking_none(set_site_maker), nb::arg().none());
  m.def("pass_has_inputs", pass_has_inputs);
}

constexpr TcAutograd kHooks = {record, destroy_slot, traverse_slot, clear_slot};

}  // namespace
}  // namespace tautograd

NB_MODULE(_C, m) {
  using namespace tautograd;
  try {
    connect("tautograd");
  } catch (const Error&) {
    throw nb::python_error();
  }
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(error);
    }
  });
  bind_tensors(m);
  bind_nodes(m);
  bind_functions(m);
  bind_observers(m);
  m.def("run_backward", backward, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
        nb::arg(), nb::arg(), nb::arg().none());
  m.def("queue_callback", [](nb::handle callback) { queue_callback(Object(callback.ptr())); });
  api->register_autograd(&kHooks);
}
