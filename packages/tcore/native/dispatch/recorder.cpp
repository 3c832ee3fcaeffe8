#include "dispatch/recorder.h"

#include <time.h>

#include <algorithm>

#include "dispatch/dispatcher.h"
#include "tensor/memory_watch.h"

namespace tc {
namespace {

// On the heap, because a thread that ends while recording could not free Python's objects.
constinit thread_local std::shared_ptr<Recorder>* active = nullptr;
int32_t memory_watchers = 0;

int64_t now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

bool is_on_gpu(const Tensor& tensor) { return tensor.device().type == TC_CUDA; }

}  // namespace

const std::shared_ptr<Recorder>& thread_recorder() {
  static const std::shared_ptr<Recorder> none;
  return active ? *active : none;
}

void Recorder::start(std::shared_ptr<Recorder> recorder) {
  TC_CHECK(!active, "profile: a profiler is already running in this thread");
  if (recorder->with_memory_ && memory_watchers++ == 0) {
    __atomic_store_n(&memory_watch, &watch_memory, __ATOMIC_RELAXED);
  }
  active = new std::shared_ptr<Recorder>(std::move(recorder));
  ++recorder_count;
}

void Recorder::stop() {
  TC_CHECK(current_recorder() == this, "profile: only the thread that started it can stop it");
  while (!open_.empty()) end(open_.back());
  if (with_memory_ && --memory_watchers == 0) {
    __atomic_store_n(&memory_watch, nullptr, __ATOMIC_RELAXED);
  }
  --recorder_count;
  delete std::exchange(active, nullptr);
}

int64_t Recorder::open(Event event) {
  if (probes_.stack) {
    // What an op calls has the op's own place in the user's code.
    const Event* const parent = open_.empty() ? nullptr : &events[open_.back()];
    event.stack = parent && parent->op ? parent->stack : probes_.stack();
  }
  open_.push_back(events.size());
  events.emplace_back(event).start = now();
  return open_.back();
}

int64_t Recorder::begin(const Op& op, const TcValue* arguments) {
  Event event{&op, -1};
  for_each_tensor(arguments, op.tensor_arguments,
                  [&](const Tensor& tensor) { event.reads_gpu |= is_on_gpu(tensor); });
  if (with_shapes_) {
    event.inputs = shapes.size();
    for (uint32_t i = 0; i < op.argument_count; ++i) add_shape(arguments[i]);
  }
  return open(event);
}

int64_t Recorder::begin(std::string label) {
  labels.push_back(std::move(label));
  return open({nullptr, int64_t(labels.size() - 1)});
}

void Recorder::note_result(int64_t number, const TcValue& result) {
  Event& event = events[number];
  const bool comes_back = result.tag == TC_TENSOR && as_tensor(result).device().is_cpu();
  event.waits = event.reads_gpu && (comes_back || event.op->has(Op::kNeedsData));
  if (!with_shapes_) return;
  event.result = shapes.size();
  add_shape(result);
}

void Recorder::end(int64_t event) {
  const auto found = std::find(open_.rbegin(), open_.rend(), event);
  if (found == open_.rend()) return;
  events[event].end = now();
  open_.erase(std::next(found).base());
}

void Recorder::time_kernel(Device device, const std::function<void()>& launch) {
  if (!probes_.device_mark || in_kernel_ || open_.empty()) return launch();
  const std::shared_ptr<Recorder> kept = thread_recorder();
  const Scoped inside(in_kernel_, true);
  const int64_t event = open_.back(), first = probes_.device_mark(device.index);
  launch();
  kernels.push_back({event, first, probes_.device_mark(device.index), device});
}

void Recorder::add_shape(const TcValue& value) {
  if (value.tag == TC_TENSOR_LIST) {
    shapes.insert(shapes.end(), {kList, int64_t{value.size}});
    for (const Tensor& item : as_tensors(value)) add_shape(item.value());
    return;
  }
  const IntSpan shape = value.tag == TC_TENSOR ? as_tensor(value).shape() : IntSpan();
  shapes.push_back(shape.size());
  shapes.insert(shapes.end(), shape.begin(), shape.end());
}

void Recorder::watch_memory(const Storage& storage, int64_t bytes) {
  Recorder* const self = thread_recorder().get();
  if (!self || !self->with_memory_) return;
  const int64_t change = bytes - std::exchange(self->held_[&storage], bytes);
  if (!bytes) self->held_.erase(&storage);
  if (!change) return;
  const int64_t event = self->open_.empty() ? -1 : self->open_.back();
  if (event >= 0) self->events[event].bytes[!storage.device().is_cpu()] += change;
  self->memory.push_back({now(), event, change, storage.device()});
}

}  // namespace tc
