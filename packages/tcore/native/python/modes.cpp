#include "python/modes.h"

#include <nanobind/stl/string.h>

#include "dispatch/offload.h"
#include "dispatch/queue.h"
#include "dispatch/recorder.h"
#include "python/casters.h"

namespace tc::python {
namespace {

void bind_queue(nb::module_& module) {
  module.def("is_lazy", [] { return thread_state.lazy; });
  module.def("set_lazy", set_lazy);
  module.def("finish_queue", [] {
    if (!in_backend) finish_own_chains();  // a launcher's events and waits concern only its kernel
  });
  module.def("queue_counts", [] {
    const QueueCounts& counts = queue_counts();
    return nb::make_tuple(counts.ops, counts.passes, counts.stored);
  });
  module.def("take_differentiable_chain",
             [] { return std::exchange(queue_counts().differentiable, false); });
}

struct Recording {
  std::shared_ptr<Recorder> recorder;
};

// It does nothing if the recording has stopped meanwhile.
struct OpenSpan {
  std::shared_ptr<Recorder> recorder;
  int64_t event;
};

// Reads `count` values at `at`, and moves it past them.
nb::list read_shapes(const int64_t*& at, int64_t count) {
  nb::list values;
  while (count-- > 0) {
    if (*at == Recorder::kList) {
      const int64_t length = (at += 2)[-1];
      values.append(read_shapes(at, length));
      continue;
    }
    nb::list sizes;
    for (int64_t rank = *at++; rank > 0; --rank) sizes.append(*at++);
    values.append(sizes);
  }
  return values;
}

nb::tuple read_record(const Recording& recording) {
  const Recorder& record = *recording.recorder;
  const auto shapes = [&](int64_t place, int64_t count) {
    const int64_t* at = record.shapes.data() + std::max<int64_t>(place, 0);
    return read_shapes(at, place < 0 ? 0 : count);
  };
  nb::list events, kernels, memory;
  for (const Recorder::Event& e : record.events) {
    events.append(nb::make_tuple(e.op ? e.op->name : record.labels[e.label], e.op != nullptr,
                                 e.start, e.end, shapes(e.inputs, e.op ? e.op->argument_count : 0),
                                 shapes(e.result, 1), e.stack, e.bytes[0], e.bytes[1], e.waits));
  }
  for (const Recorder::Kernel& k : record.kernels) {
    kernels.append(nb::make_tuple(k.event, k.first_mark, k.last_mark, k.device.index));
  }
  for (const Recorder::MemoryChange& m : record.memory) {
    memory.append(nb::make_tuple(m.time, m.event, m.bytes, m.device.index));
  }
  return nb::make_tuple(events, kernels, memory);
}

void bind_recorder(nb::module_& module) {
  nb::class_<Recording>(module, "Recording")
      .def(
          "__init__",
          [](Recording* self, bool shapes, bool memory, nb::object stack, nb::object mark) {
            Recorder::Probes probes;
            if (!stack.is_none()) {
              probes.stack = [stack] {
                return PyLong_AsLongLong(Object(PyObject_CallNoArgs(stack.ptr())).get());
              };
            }
            if (!mark.is_none()) {
              probes.device_mark = [mark](int i) {
                return PyLong_AsLongLong(Object(PyObject_CallFunction(mark.ptr(), "i", i)).get());
              };
            }
            new (self) Recording{std::make_shared<Recorder>(shapes, memory, std::move(probes))};
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none())
      .def("start", [](const Recording& self) { Recorder::start(self.recorder); })
      .def("stop", [](const Recording& self) { self.recorder->stop(); })
      .def("read", read_record);
  nb::class_<OpenSpan>(module, "OpenSpan").def("end", [](const OpenSpan& self) {
    TC_CHECK(
        current_recorder() == self.recorder.get() || self.recorder->events[self.event].end >= 0,
        "record_function: a span must end in the thread where it began");
    self.recorder->end(self.event);
  });
  module.def("is_recording", [] { return current_recorder() != nullptr; });
  module.def("begin_span", [](nb::str label) -> nb::object {
    if (!current_recorder()) return nb::none();
    const Object text(PyUnicode_AsEncodedString(label.ptr(), "utf-8", "backslashreplace"));
    const std::shared_ptr<Recorder> recorder = thread_recorder();
    const std::string name(PyBytes_AS_STRING(text.get()), PyBytes_GET_SIZE(text.get()));
    return nb::cast(OpenSpan{recorder, recorder->begin(name)});
  });
}

}  // namespace

void bind_modes(nb::module_& module) {
  bind_queue(module);
  bind_recorder(module);
}

}  // namespace tc::python
