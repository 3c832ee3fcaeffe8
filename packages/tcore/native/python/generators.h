// Generators in and out of ops, for the files that do not include nanobind.
#pragma once

#include <Python.h>

namespace tc::python {

// Null when the object is no Generator.
void* generator_from(PyObject* object);
PyObject* wrap_generator(void* generator);

}  // namespace tc::python
