// The native base of UntypedStorage: a storage as a writable buffer of bytes.
#include <nanobind/stl/vector.h>

#include "dispatch/queue.h"
#include "python/casters.h"
#include "python/shared_storage.h"
#include "python/transforms.h"

namespace tc::python {
namespace {

struct StorageObject {
  Ref<Storage> storage;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  return guarded([&] {
    TC_CHECK_AS(TYPE, nb::inst_ready(self), "the storage is not initialised");
    Storage& storage = *nb::inst_ptr<StorageObject>(self)->storage.get();
    TC_CHECK_AS(TYPE, storage.device().is_cpu(), "a storage on ", storage.device(),
                " has no bytes to read here");
    finish_pending(storage, Access::Write);
    storage.prepare_to_write();
    storage.forbid_resizing();
    return PyBuffer_FillInfo(view, self, storage.data(), storage.bytes(), 0, flags);
  });
}

}  // namespace

void bind_storage(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {}};
  nb::class_<StorageObject>(module, "StorageBase", nb::type_slots(slots))
      .def("__init__",
           [](StorageObject* self, const Tensor& tensor) {
             require_one_sample(tensor, "reading its memory");
             new (self) StorageObject{Ref<Storage>(tensor.storage())};
           })
      .def("nbytes", [](const StorageObject& self) { return self.storage->bytes(); })
      .def("resizable", [](const StorageObject& self) { return self.storage->resizable(); })
      .def("data_ptr",
           [](const StorageObject& self) {
             finish_pending(*self.storage.get(), Access::Write);
             return self.storage->bytes() ? reinterpret_cast<uintptr_t>(self.storage->data()) : 0;
           })
      .def_prop_ro("device",
                   [](const StorageObject& self) {
                     return nb::borrow(device_object(self.storage->device()));
                   })
      .def_prop_ro("_cdata", [](const StorageObject& self) {
        return reinterpret_cast<uintptr_t>(self.storage.get());
      });

  bind_shared_storage(module);
  module.def("tensor_over", [](const StorageObject& bytes, Dtype dtype, std::vector<int64_t> shape,
                               std::vector<int64_t> strides, int64_t offset) {
    return tensor_over(bytes.storage, dtype, shape, strides, offset);
  });
}

}  // namespace tc::python
