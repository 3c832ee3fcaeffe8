// Teaches nanobind the values of objects.h.
#pragma once

#include <nanobind/nanobind.h>

#include "python/objects.h"

namespace nb = nanobind;

namespace nanobind::detail {

template <>
struct type_caster<tc::Tensor> {
  NB_TYPE_CASTER(tc::Tensor, const_name("Tensor"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (!tc::python::is_tensor(source.ptr())) return false;
    value = tc::python::unwrap(source.ptr());
    return true;
  }
  static handle from_cpp(tc::Tensor tensor, rv_policy, cleanup_list*) noexcept {
    return tc::python::guarded([&] { return tc::python::wrap(std::move(tensor)); });
  }
};

template <>
struct type_caster<tc::Dtype> {
  NB_TYPE_CASTER(tc::Dtype, const_name("dtype"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    const auto dtype = tc::python::dtype_from(source.ptr());
    value = dtype.value_or(tc::Dtype::Bool);
    return dtype.has_value();
  }
  static handle from_cpp(tc::Dtype dtype, rv_policy, cleanup_list*) noexcept {
    return Py_NewRef(tc::python::known.dtypes[static_cast<int>(dtype)]);
  }
};

}  // namespace nanobind::detail

namespace tc::python {

inline nb::object handed_over(Object object) { return nb::steal(object.leak()); }

// Each adds its part to the module.
void bind_array_exchange(nb::module_& module);
void bind_c_table(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_generator(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_storage(nb::module_& module);
void bind_tensor_methods(nb::module_& module);
void bind_transforms(nb::module_& module);

}  // namespace tc::python
