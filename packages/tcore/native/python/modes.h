// The native modes, as Python controls them: the lazy engine and the profiler's recorder.
#pragma once

#include <nanobind/nanobind.h>

namespace tc::python {

void bind_modes(nanobind::module_& module);

}  // namespace tc::python
