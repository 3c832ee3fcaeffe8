// The parts of the extension module, tcuda._C.
#pragma once

#include <nanobind/nanobind.h>

#include "launch/tensor.h"

namespace nb = nanobind;

namespace tcuda {

// Adds functions to the module when it is imported:
//   const Binds streams([](nb::module_& module) { module.def(...); });
struct Binds {
  explicit Binds(void (*bind)(nb::module_&));
};

// Raises TypeError for anything but a tensor.
Tensor tensor_from(nb::handle object);
nb::object to_python(const Tensor& tensor);

inline Stream& stream_from(int device, uintptr_t handle) {
  return *stream_of(device, reinterpret_cast<CUstream>(handle));
}

}  // namespace tcuda
