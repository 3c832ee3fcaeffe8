#include "launch/determinism.h"

#include "runtime/error.h"

namespace tcuda {
namespace {

bool call(const char* function) {
  static PyObject* module = nullptr;
  if (!module) module = PyImport_ImportModule("tcuda._determinism");
  PyObject* const answer = module ? PyObject_CallMethod(module, function, nullptr) : nullptr;
  if (!answer) ext::fail(TC_PYTHON_ERROR);
  const bool is_true = answer == Py_True;
  Py_DECREF(answer);
  return is_true;
}

}  // namespace

bool is_deterministic() { return call("is_required"); }

void note_unordered_sums() { call("note_unordered_sums"); }

}  // namespace tcuda
