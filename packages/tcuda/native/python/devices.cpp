// Choosing a GPU, and waiting for one.
#include "python/bindings.h"

namespace tcuda {
namespace {

// Not through gpu(), whose context takes some hundred megabytes of the GPU.
CUdevice device_at(int index) {
  TCUDA_CHECK(index >= 0 && index < device_count(), "there is no cuda:", index);
  CUdevice device;
  CU(cuDeviceGet, &device, index);
  return device;
}

const Binds devices([](nb::module_& module) {
  module.def("device_count", device_count);
  module.def("require_driver", require_driver);
  module.def("identify_device", [](int index) {
    char name[256];
    CUuuid uuid;
    size_t bytes;
    CU(cuDeviceGetName, name, sizeof name, device_at(index));
    CU(cuDeviceGetUuid, &uuid, device_at(index));
    CU(cuDeviceTotalMem, &bytes, device_at(index));
    return nb::make_tuple(nb::str(name), nb::bytes(&uuid, sizeof uuid), bytes);
  });
  module.def("device_attribute", [](int index, int attribute) {
    int value = 0;
    CU(cuDeviceGetAttribute, &value, CUdevice_attribute(attribute), device_at(index));
    return value;
  });
  module.def("can_access_peer", [](int index, int peer) {
    int can = 0;
    if (device_at(index) != device_at(peer))
      CU(cuDeviceCanAccessPeer, &can, device_at(index), device_at(peer));
    return can != 0;
  });
  module.def("is_started", is_started);
  module.def("is_in_bad_fork", is_in_bad_fork);
  module.def("selected_device", [] { return selected_device(); });
  module.def("select_device", [](int index) {
    const OnDevice on(index);
    selected_device() = index;
  });
  // Going back must not give a GPU a context, as GPU 0 would get in every process.
  module.def("restore_device", [](int index) { selected_device() = index; });
  module.def("working_place", [] {
    return nb::make_tuple(working_device(), current_stream(working_device())->capture);
  });
  module.def("synchronize_device", synchronize_device);
  module.def("sync_debug_mode", [] { return sync_debug_mode(); });
  module.def("set_sync_debug_mode", [](int mode) { sync_debug_mode() = mode; });
});

}  // namespace
}  // namespace tcuda
