// The allocators, and memory that belongs to other libraries and processes.
#include <cstring>

#include "python/bindings.h"
#include "runtime/allocator.h"
#include "runtime/pinned.h"

namespace tcuda {
namespace {

nb::dict describe(const MemoryUse& use) {
  nb::dict gauges;
  for (const auto& [name, member] : kGauges) {
    const Gauge& gauge = use.*member;
    gauges[name] = nb::make_tuple(gauge.current, gauge.peak, gauge.added, gauge.removed);
  }
  return gauges;
}

nb::list snapshot(int device) {
  nb::list segments;
  for (const Segment& segment : memory_snapshot(device)) {
    nb::list blocks;
    for (const Block& block : segment.blocks) {
      blocks.append(
          nb::make_tuple(on_device(block.address), block.size, block.requested, int(block.state)));
    }
    segments.append(nb::make_tuple(reinterpret_cast<uintptr_t>(segment.stream->handle),
                                   segment.graph_pool, segment.small, blocks));
  }
  return segments;
}

void drop_owner(void* owner) {
  if (!nb::is_alive()) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF(static_cast<PyObject*>(owner));
  PyGILState_Release(state);
}

nb::object borrow(int device, uintptr_t address, int64_t bytes, nb::handle owner) {
  TcTensor* result;
  ext::check(api->borrow(reinterpret_cast<void*>(address), bytes, Device(TC_CUDA, device),
                         drop_owner, owner.inc_ref().ptr(), &result));
  return to_python(ext::Tensor::adopt(result));
}

// A handle covers a whole segment, so it comes with the offset in that.
nb::tuple export_memory(int device, uintptr_t address) {
  const OnDevice on(device);
  const CUdeviceptr start = on_device(segment_start(device, reinterpret_cast<void*>(address)));
  TCUDA_CHECK(start,
              "cannot send a tensor whose memory came from another process or library; send "
              "tensor.clone()");
  CUipcMemHandle handle;
  CU(cuIpcGetMemHandle, &handle, start);
  return nb::make_tuple(nb::bytes(&handle, sizeof handle), address - start);
}

CUdeviceptr open_memory(int device, nb::bytes bytes) {
  CUipcMemHandle handle;
  TCUDA_CHECK_AS(VALUE, bytes.size() == sizeof handle, "this is no handle of GPU memory");
  std::memcpy(&handle, bytes.data(), sizeof handle);
  const OnDevice on(device);
  CUdeviceptr start;
  CU(cuIpcOpenMemHandle, &start, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
  return start;
}

const Binds memory([](nb::module_& module) {
  module.def("set_caching", set_caching);
  module.def("set_memory_limit", [](int device, int64_t bytes) {
    gpu(device);
    set_memory_limit(device, bytes);
  });
  module.def("empty_cache", [] {
    for (int device = 0; device < device_count(); ++device) empty_cache(device);
  });
  module.def("memory_statistics", [](int device) {
    gpu(device);
    const MemoryStatistics all = memory_statistics(device);
    return nb::make_tuple(describe(all.all), describe(all.small_pool), describe(all.large_pool),
                          all.retries, all.failures);
  });
  module.def("reset_memory_statistics", [](int device, bool peaks, bool totals) {
    gpu(device);
    reset_memory_statistics(device, peaks, totals);
  });
  module.def("memory_snapshot", [](int device) {
    TCUDA_CHECK(device >= 0 && device < device_count(), "there is no cuda:", device);
    return snapshot(device);
  });
  module.def("free_and_total", [](int device) {
    const OnDevice on(device);
    size_t free = 0, total = 0;
    CU(cuMemGetInfo, &free, &total);
    return nb::make_tuple(free, total);
  });
  module.def("record_stream", [](int device, uintptr_t address, int its_device, uintptr_t stream) {
    gpu(device);
    Block* const block = find_block(device, reinterpret_cast<void*>(address));
    if (block) record_stream(block, stream_from(its_device, stream));
  });

  module.def("pinned_bytes", [](int64_t bytes) { return to_python(pinned_bytes(bytes)); });
  module.def("is_pinned", [](uintptr_t at) { return is_pinned(reinterpret_cast<void*>(at)); });
  module.def("empty_pinned_cache", empty_pinned_cache);

  module.def("borrow", borrow);
  module.def("device_of_address", [](CUdeviceptr address) {
    const OnDevice on(selected_device());
    int index = -1;
    CU_TRY(cuPointerGetAttribute, &index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    return index;
  });
  module.def("export_memory", export_memory);
  module.def("open_memory", open_memory);
  module.def("close_memory", [](int device, CUdeviceptr start) {
    const OnDevice on(device);
    // Not synchronize_device, whose faults belong to the program's own next wait.
    const Unlocked unlocked;
    CU(cuCtxSynchronize, );
    CU(cuIpcCloseMemHandle, start);
  });
});

}  // namespace
}  // namespace tcuda
