#include "function.h"

#include <algorithm>

#include "history.h"
#include "observers.h"

namespace tautograd {
namespace {

constexpr const char* kLinkName = "tautograd.node";

class FunctionNode final : public Node {
 public:
  ~FunctionNode() override {
    if (link) PyCapsule_SetContext(link.get(), nullptr);
  }

  const char* name() const override { return label.c_str(); }

  void apply(Tensor* grads, const bool*, Tensor* results) override {
    for (uint32_t i = 0; i < outputs.count; ++i) {
      const Output& output = outputs[i];
      if (materialize && !grads[i] && output.present) {
        grads[i] = ops::zeros(output.shape, output.dtype, output.device);
      }
    }
    std::vector<Tensor> given =
        from_tuple(backward(context, to_tuple({grads, outputs.count})).get());
    if (given.size() != edges.count) fail(TC_RUNTIME_ERROR, label + " lost count of its inputs");
    std::move(given.begin(), given.end(), results);
  }

  void traverse(Visitor& visit) const override {
    Node::traverse(visit);
    visit(context);
    visit(backward);
  }

  void clear() override {
    Node::clear();
    context = backward = Object(Py_None);
  }

  std::string label;
  Object context, backward;
  Object link;  // a capsule whose context is this node, for as long as it lives
  bool materialize = true;
};

using Tensors = SmallVector<TcTensor*, 8>;

// Null for each item that is no tensor.
Tensors tensors_among(PyObject* tuple) {
  Tensors tensors;
  for (PyObject* item : items_of(tuple)) tensors.push_back(api->from_python(item));
  return tensors;
}

bool contains(const Tensors& tensors, const TcTensor* tensor) {
  return std::find(tensors.begin(), tensors.end(), tensor) != tensors.end();
}

int64_t sharing_memory(const Tensors& tensors, const TcTensor* tensor) {
  return std::count_if(tensors.begin(), tensors.end(), [&](const TcTensor* other) {
    return other && other->payload == tensor->payload;
  });
}

// Methods, unlike ops, keep the class of a subclass.
Object detached(PyObject* tensor) {
  return Object::checked(PyObject_CallMethod(tensor, "detach", 0));
}
Object viewed(PyObject* tensor) {
  return Object::checked(PyObject_CallMethod(tensor, "view_as", "O", tensor));
}

}  // namespace

Object record_function(const FunctionCall& call, std::string name, bool materialize) {
  const Tensors inputs = tensors_among(call.inputs), outputs = tensors_among(call.outputs);
  const Tensors dirty = tensors_among(call.dirty), to_save = tensors_among(call.to_save);
  const Tensors constant = tensors_among(call.non_differentiable);
  for (TcTensor* tensor : dirty) {
    if (!tensor || !contains(inputs, tensor) || !contains(outputs, tensor)) {
      fail(TC_RUNTIME_ERROR, name + ": a tensor marked dirty must be both an input and an output");
    }
    if (is_inexact(tensor)) check_writable(tensor);
  }

  // What is returned in each place: an output that has a past of its own is replaced.
  const GradMode off(false);
  std::vector<Object> returned;
  Tensors tracked;
  Layout layout{0, uint32_t(outputs.size()), uint32_t(to_save.size()), 0};
  for (int64_t i = 0; i < outputs.size(); ++i) {
    TcTensor* const tensor = outputs[i];
    PyObject* const item = items_of(call.outputs)[i];
    Object& result = returned.emplace_back(item);
    const bool repeated = contains(tracked, tensor);
    const bool has_gradient = tensor && is_inexact(tensor) && !contains(constant, tensor);
    if (tensor && !has_gradient) {
      if (requires_grad(tensor)) result = detached(item);
    } else if (tensor && (repeated || !contains(dirty, tensor))) {
      const bool shared = sharing_memory(inputs, tensor) || sharing_memory(outputs, tensor) > 1;
      if (shared && (repeated || contains(inputs, tensor) || tensor->flags & TC_REQUIRES_GRAD)) {
        result = viewed(item);
      } else if (!shared && (api->base(tensor) || requires_grad(tensor))) {
        result = detached(item);
      }
    }
    tracked.push_back(has_gradient ? api->from_python(result.get()) : nullptr);
  }
  for (const TcTensor* tensor : outputs) layout.words += tensor ? tensor->rank : 0;
  for (const TcTensor* tensor : inputs) layout.edges += tensor != nullptr;

  const NewNode<FunctionNode> node(layout);
  for (int64_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) node->describe_output(i, outputs[i]);
  }
  node->label = std::move(name);
  node->context = Object(call.context);
  node->backward = Object(call.backward);
  node->materialize = materialize;
  uint32_t next = 0;
  for (TcTensor* tensor : inputs) {
    if (tensor) node->edges[next++] = edge_of(tensor);
  }
  for (TcTensor* tensor : dirty) ++*api->write_count(tensor);
  for (int64_t s = 0; s < to_save.size(); ++s) {
    TcTensor* const tensor = to_save[s];
    if (!tensor) continue;
    const int64_t place = std::find(outputs.begin(), outputs.end(), tensor) - outputs.begin();
    const bool is_result = place < outputs.size() && tracked[place] &&
                           (contains(dirty, tensor) || !contains(inputs, tensor));
    // Anything else is kept as itself, attributes and all, unless it is a view of what is written.
    if (is_result) {
      node->saved[s].keep_result(tensor, &node->outputs[place]);
    } else if (sharing_memory(dirty, tensor)) {
      node->saved[s].keep_argument(tensor);
    } else {
      node->saved[s].keep(Tensor(tensor));
    }
  }
  node->link = Object::checked(PyCapsule_New(&*node, kLinkName, nullptr));
  PyCapsule_SetContext(node->link.get(), static_cast<Node*>(&*node));
  if (PyObject_SetAttrString(call.context, "_link", node->link.get()) < 0) fail(TC_PYTHON_ERROR);

  Object tuple = Object::checked(PyTuple_New(outputs.size()));
  for (int64_t i = 0; i < outputs.size(); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Object(returned[i]).leak());
    TcTensor* const tensor = tracked[i];
    if (!tensor) continue;
    Output& output = node->outputs[i];
    if (contains(dirty, tensor)) {
      rebase_history(tensor, &output);
      continue;
    }
    if (api->base(tensor)) {
      tensor->flags &= ~TC_NO_GRAD_VIEW;
      output.view_limit = ViewLimit::kCustomFunction;
      output.view_version = version_of(tensor);
    }
    set_history(tensor, &output);
  }
  observe(*node);
  return tuple;
}

PyObject* context_of(Node& node) {
  auto* function = dynamic_cast<FunctionNode*>(&node);
  return function ? function->context.get() : nullptr;
}

Node* node_of(PyObject* link) {
  if (!PyCapsule_IsValid(link, kLinkName)) return nullptr;
  auto* node = static_cast<Node*>(PyCapsule_GetContext(link));
  return node && node->is_alive() ? node : nullptr;
}

}  // namespace tautograd
