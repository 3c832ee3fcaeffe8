// Sharing memory with other array libraries through DLPack.
#include <nanobind/ndarray.h>

#include "dispatch/queue.h"
#include "python/casters.h"
#include "tensor/geometry.h"

namespace tc::python {
namespace {

nb::dlpack::dtype to_dlpack(Dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == Dtype::Bool                               ? Code::Bool
                    : dtype == Dtype::UInt8 || is_wide_unsigned(dtype) ? Code::UInt
                    : dtype == Dtype::Float8E4M3                       ? Code::Float8_E4M3FN
                    : dtype == Dtype::Float8E5M2                       ? Code::Float8_E5M2
                    : dtype == Dtype::BFloat16                         ? Code::Bfloat
                    : is_integer(dtype)                                ? Code::Int
                    : is_floating(dtype)                               ? Code::Float
                                                                       : Code::Complex;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * itemsize(dtype)), 1};
}

Dtype from_dlpack(nb::dlpack::dtype foreign) {
  for (int i = 0; i < kDtypeCount; ++i) {
    if (to_dlpack(Dtype(i)) == foreign) return Dtype(i);
  }
  TC_FAIL(TYPE, "no dtype matches DLPack's type code ", foreign.code, " with ", foreign.bits,
          " bits");
}

template <class Array>
Tensor import_array(Array array) {
  const int type = array.device_type();
  const bool on_host = type == nb::device::cpu::value || type == nb::device::cuda_host::value;
  TC_CHECK(on_host || type == nb::device::cuda::value, "the array is on DLPack's device type ",
           type, ", and only CPU and CUDA memory can be shared");
  const Device device = on_host ? Device() : *device_from(nb::int_(array.device_id()).ptr());
  const Dtype dtype = from_dlpack(array.dtype());
  Dims shape, strides;
  for (size_t d = 0; d < array.ndim(); ++d) {
    shape.push_back(array.shape(d));
    strides.push_back(
        array.stride(d) < 0 && (array.shape(d) < 2 || !array.size()) ? 1 : array.stride(d));
    TC_CHECK_AS(VALUE, strides.back() >= 0, "the array has a negative stride in dimension ", d,
                ", which a tensor cannot; copy the array first");
  }
  void* const data = const_cast<void*>(static_cast<const void*>(array.data()));
  TC_CHECK_AS(VALUE, reinterpret_cast<uintptr_t>(data) % itemsize(real_of(dtype)) == 0,
              "the array's memory is not aligned for ", dtype, "; copy the array first");
  const int64_t bytes = bytes_reached(shape, strides, 0, itemsize(dtype));
  const auto done = [](void* owner) { delete static_cast<Array*>(owner); };
  Ref<Storage> storage = Storage::borrow(data, bytes, done, new Array(std::move(array)), device);
  if constexpr (Array::ReadOnly) storage->copy_on_write();
  return tensor_over(std::move(storage), dtype, shape, strides, 0);
}

// An object with __dlpack__, which keeps the storage alive.
nb::ndarray<nb::array_api> export_array(const Tensor& tensor) {
  require_data(tensor, "__dlpack__");
  finish_pending(*tensor.storage(), Access::Write);
  tensor.storage()->prepare_to_write();
  tensor.storage()->forbid_resizing();
  const nb::capsule owner(Ref<Storage>(tensor.storage()).leak(), [](void* storage) noexcept {
    static_cast<Storage*>(storage)->release();
  });
  const bool on_gpu = !tensor.device().is_cpu();
  return nb::ndarray<nb::array_api>(tensor.bytes(), tensor.rank(),
                                    reinterpret_cast<const size_t*>(tensor.shape().data()), owner,
                                    tensor.strides().data(), to_dlpack(tensor.dtype()),
                                    on_gpu ? nb::device::cuda::value : nb::device::cpu::value,
                                    on_gpu ? tensor.device().index : 0);
}

}  // namespace

void bind_array_exchange(nb::module_& module) {
  module.def("import_array", import_array<nb::ndarray<>>, nb::arg().noconvert());
  module.def("import_array", import_array<nb::ndarray<nb::ro>>, nb::arg().noconvert());
  module.def("export_array", export_array);
}

}  // namespace tc::python
