// Running ops for Python, and running Python for the dispatcher.
#pragma once

#include "dispatch/variants.h"
#include "python/objects.h"

namespace tc::python {

// Dispatches, and returns the results as one object.
PyObject* invoke(const Op& op, const TcValue* arguments);
PyObject* invoke_by(Route route, const Op& op, const TcValue* arguments);

// Converts what Python code returned for the op. If it raises, no result is set.
void unbox_results(const Op& op, PyObject* object, TcValue* results);

// Fills in the dispatcher's `layers`.
void install_layers();

// Makes the message of the exception that Python has set start with `name`.
void name_python_error(PyObject* name);

// A view has a history as soon as its base requires a gradient.
inline bool is_leaf(const Tensor& tensor) {
  const bool follows_base = tensor->base && !tensor.has(TC_NO_GRAD_VIEW);
  return !tensor.has(TC_HAS_HISTORY) && !(follows_base && tensor->base->flags & TC_REQUIRES_GRAD);
}

// Raises unless the tensor may start or stop requiring a gradient.
void set_requires_grad(const Tensor& tensor, bool wanted);

}  // namespace tc::python
