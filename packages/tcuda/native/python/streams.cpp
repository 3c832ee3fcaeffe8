// Streams, events and graphs. Python names a stream by its GPU's index and the driver's handle.
#include "python/bindings.h"
#include "runtime/allocator.h"
#include "runtime/faults.h"
#include "runtime/graphs.h"

namespace tcuda {
namespace {

uintptr_t integer(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }

bool is_done(CUresult result, const char* function) {
  if (result != CUDA_ERROR_NOT_READY) check_driver(result, function);
  return result == CUDA_SUCCESS;
}

class Event {
 public:
  Event(int device, bool timed, bool blocking) : device_(device) {
    const OnDevice on(device);
    CU(cuEventCreate, &handle_,
       (timed ? 0 : CU_EVENT_DISABLE_TIMING) | (blocking ? CU_EVENT_BLOCKING_SYNC : 0));
  }
  Event(const Event&) = delete;
  ~Event() {
    if (!is_in_bad_fork()) CU_TRY(cuEventDestroy, handle_);
  }

  uintptr_t handle() const { return integer(handle_); }

  void record(uintptr_t stream) {
    const OnDevice on(device_);
    CU(cuEventRecord, handle_, stream_from(device_, stream).handle);
  }

  void hold_back(int device, uintptr_t stream) { wait_for(stream_from(device, stream), handle_); }

  bool query() {
    const OnDevice on(device_);
    return is_done(CU_TRY(cuEventQuery, handle_), "cuEventQuery");
  }

  void synchronize() {
    const OnDevice on(device_);
    {
      const Unlocked unlocked;
      CU(cuEventSynchronize, handle_);
    }
    raise_reported_fault();
  }

  float milliseconds_to(const Event& end) {
    const OnDevice on(device_);
    float time = 0;
    TCUDA_CHECK(is_done(CU_TRY(cuEventElapsedTime, &time, handle_, end.handle_), "elapsed_time"),
                "elapsed_time: both events must have completed; synchronize first");
    return time;
  }

 private:
  int device_;
  CUevent handle_;
};

const Binds streams([](nb::module_& module) {
  module.def("new_stream", [](int device, int priority) {
    return integer(new_stream(device, priority)->handle);
  });
  module.def("current_stream", [](int device) { return integer(current_stream(device)->handle); });
  module.def("select_stream", [](int device, uintptr_t stream) {
    current_stream(device) = &stream_from(device, stream);
  });
  module.def("is_capturing",
             [](int device, uintptr_t stream) { return stream_from(device, stream).capturing(); });
  module.def("query_stream", [](int device, uintptr_t stream) {
    const OnDevice on(device);
    return is_done(CU_TRY(cuStreamQuery, stream_from(device, stream).handle), "cuStreamQuery");
  });
  module.def("synchronize_stream",
             [](int device, uintptr_t stream) { synchronize(stream_from(device, stream)); });
  module.def("wait_for_stream",
             [](int device, uintptr_t stream, int other_device, uintptr_t other) {
               wait_for(stream_from(device, stream), stream_from(other_device, other));
             });
  module.def("stream_priority", [](int device, uintptr_t stream) {
    const OnDevice on(device);
    int priority = 0;
    CU(cuStreamGetPriority, stream_from(device, stream).handle, &priority);
    return priority;
  });
  module.def("priority_range", [](int device) {
    const OnDevice on(device);
    int least = 0, greatest = 0;
    CU(cuCtxGetStreamPriorityRange, &least, &greatest);
    return nb::make_tuple(least, greatest);
  });

  nb::class_<Event>(module, "Event")
      .def(nb::init<int, bool, bool>())
      .def("handle", &Event::handle)
      .def("record", &Event::record)
      .def("hold_back", &Event::hold_back)
      .def("query", &Event::query)
      .def("synchronize", &Event::synchronize)
      .def("milliseconds_to", &Event::milliseconds_to);

  module.def("new_graph_pool", new_graph_pool);
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("begin", &Graph::begin)
      .def("end", &Graph::end)
      .def("instantiate", &Graph::instantiate)
      .def("replay", &Graph::replay)
      .def("reset", &Graph::reset)
      .def("handles", [](const Graph& self) {
        return nb::make_tuple(integer(self.graph()), integer(self.executable()));
      });
});

}  // namespace
}  // namespace tcuda
