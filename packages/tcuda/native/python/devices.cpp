// Choosing a GPU, and waiting for one.
#include "python/bindings.h"
#include "runtime/allocator.h"

namespace tcuda {
namespace {

const Binds devices([](nb::module_& module) {
  module.def("device_count", device_count);
  module.def("device_name", [](int index) {
    char name[256];
    CU(cuDeviceGetName, name, sizeof name, gpu(index).device);
    return nb::str(name);
  });
  module.def("is_started", is_started);
  module.def("is_in_bad_fork", is_in_bad_fork);
  module.def("selected_device", [] { return selected_device(); });
  module.def("select_device", [](int index) {
    const OnDevice on(index);
    selected_device() = index;
  });
  module.def("working_place", [] {
    return nb::make_tuple(working_device(), current_stream(working_device())->capture);
  });
  module.def("synchronize_device", synchronize_device);
  module.def("set_caching", set_caching);
});

}  // namespace
}  // namespace tcuda
