// The node of a custom Function, whose backward is written in Python.
#pragma once

#include "node.h"

namespace tautograd {

// Tuples, but for the first two.
struct FunctionCall {
  PyObject* context;
  PyObject* backward;  // takes the context and a tuple of gradients; returns one for each tensor
  PyObject* inputs;
  PyObject* outputs;
  PyObject* dirty;
  PyObject* non_differentiable;
  PyObject* to_save;
};

// Gives the outputs of a finished forward their history, and returns them.
Object record_function(const FunctionCall& call, std::string name, bool materialize);
// The context of such a node, or null for any other node.
PyObject* context_of(Node& node);
// The node of a context. Null once that is gone: it is the node that keeps the context alive.
Node* node_of(PyObject* link);

}  // namespace tautograd
