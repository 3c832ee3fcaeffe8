// Noticing __torch_function__. What follows from it is Python: see tcore/overrides.py.
#pragma once

#include "python/arguments.h"

namespace tc::python {

bool has_own_function(PyObject* object, bool search_lists);

// Whether a mode, or the class of an argument or of an item in one, wants to see the call.
inline bool is_overridden(PyObject* const* items, int64_t count) {
  const ThreadState& thread = thread_state;
  if (thread.function_modes && !thread.functions_off) [[unlikely]] {
    return true;
  }
  for (int64_t i = 0; i < count; ++i) {
    PyTypeObject* const type = Py_TYPE(items[i]);
    if (type == known.tensor || type == known.parameter || type == &PyLong_Type) continue;
    if (has_own_function(items[i], true)) return !thread.subclasses_off && !thread.functions_off;
  }
  return false;
}

PyObject* call_override(PyObject* function, const Given& given);
// For a slot, which overrides see as the method of that name.
PyObject* call_override(const char* method, std::initializer_list<PyObject*> arguments);

// Whether the class defines __torch_dispatch__.
bool intercepts(PyTypeObject* type);

}  // namespace tc::python
