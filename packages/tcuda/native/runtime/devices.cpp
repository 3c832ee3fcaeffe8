// The tables here are guarded by the GIL.
#include "runtime/devices.h"

#include <pthread.h>

#include <map>

#include "runtime/faults.h"
#include "runtime/graphs.h"

namespace tcuda {
namespace {

constexpr int kLeastDriver = 13000, kLeastArchitecture = 75;

int count = -1;
bool forked = false;
Gpu* gpus[kMostDevices];

struct ThreadState {
  int selected = 0;
  Stream* active = nullptr;
  Stream* streams[kMostDevices] = {};
};
constinit thread_local ThreadState thread;

void make_current(CUcontext context) {
  CUcontext current;  // asked for each time, because other libraries change it
  CU(cuCtxGetCurrent, &current);
  if (current != context) CU(cuCtxSetCurrent, context);
}

[[gnu::cold]] Gpu& open(int index) {
  TCUDA_CHECK(index >= 0 && index < device_count(), "there is no cuda:", index,
              "; this process sees ", device_count(), " GPUs");
  Gpu found{};
  CU(cuDeviceGet, &found.device, index);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    CU(cuDeviceGetAttribute, &value, which, found.device);
    return value;
  };
  found.architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  TCUDA_CHECK(found.architecture >= kLeastArchitecture, "cuda:", index, " is an sm_",
              found.architecture, " GPU, and CUDA 13 needs sm_75 (Turing) or later");
  found.processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  found.most_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  found.default_stream = {nullptr, index};
  CU(cuDevicePrimaryCtxRetain, &found.context, found.device);
  return *(gpus[index] = new Gpu(found));
}

// Without this, a copy between the two goes through the host.
void connect_peers(int a, int b) {
  static uint64_t tried[kMostDevices];
  if (tried[a] >> b & 1) return;
  tried[a] |= uint64_t{1} << b;
  const OnDevice on(a);
  CU_TRY(cuCtxEnablePeerAccess, gpu(b).context, 0);  // which not every pair of GPUs allows
}

}  // namespace

void require_driver() {
  int version = 0;
  CU(cuDriverGetVersion, &version);
  TCUDA_CHECK(version >= kLeastDriver, "the NVIDIA driver serves CUDA ", version / 1000, ".",
              version % 1000 / 10, ", and tcuda needs CUDA 13: install version 580 or later");
}

int device_count() {
  TCUDA_CHECK(!forked,
              "Cannot re-initialize CUDA in forked subprocess: its parent had started CUDA. "
              "Start it with the 'spawn' or 'forkserver' method");
  if (count >= 0) return count;
  require_driver();
  int found = 0;
  CU(cuInit, 0);
  CU(cuDeviceGetCount, &found);
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    for (Gpu*& each : gpus) each = nullptr;
  });
  return count = found < kMostDevices ? found : kMostDevices;
}

bool is_started() { return count >= 0 && !forked; }
bool is_in_bad_fork() { return forked; }

Gpu& gpu(int index) {
  return unsigned(index) < kMostDevices && gpus[index] ? *gpus[index] : open(index);
}

int& selected_device() { return thread.selected; }

Stream*& current_stream(int index) {
  Stream* const usual = &gpu(index).default_stream;
  Stream*& stream = thread.streams[index];
  if (!stream) stream = usual;
  return stream;
}

Stream* new_stream(int index, int priority) {
  const OnDevice on(index);
  CUstream handle;
  CU(cuStreamCreateWithPriority, &handle, CU_STREAM_NON_BLOCKING, priority);
  return stream_of(index, handle);
}

Stream* stream_of(int index, CUstream handle) {
  static auto& known = *new std::map<std::pair<int, CUstream>, Stream>;
  Stream* const usual = &gpu(index).default_stream;
  if (!handle || handle == CU_STREAM_LEGACY) return usual;
  return &known.try_emplace({index, handle}, Stream{handle, index}).first->second;
}

OnDevice::OnDevice(int index) : before_(thread.active) {
  make_current(gpu(index).context);
  thread.active = current_stream(index);
}

OnDevice::~OnDevice() {
  if (before_ && before_->device != thread.active->device) {
    CU_TRY(cuCtxSetCurrent, gpus[before_->device]->context);
  }
  thread.active = before_;
}

Stream& active_stream() { return *thread.active; }

int working_device() { return thread.active ? thread.active->device : thread.selected; }

void wait_for(Stream& waiting, Stream& other) {
  if (&waiting == &other) return;
  static CUevent events[kMostDevices];  // a wait is for the event's latest record, so one serves
  CUevent& event = events[other.device];
  {
    const OnDevice on(other.device);
    if (!event) CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CU(cuEventRecord, event, other.handle);
  }
  if (waiting.device != other.device) connect_peers(waiting.device, other.device);
  wait_for(waiting, event);
}

void wait_for(Stream& waiting, CUevent event) {
  const OnDevice on(waiting.device);
  CU(cuStreamWaitEvent, waiting.handle, event, 0);
  join_capture(waiting);
}

int& sync_debug_mode() {
  static int mode = 0;
  return mode;
}

void synchronize(Stream& stream) {
  TCUDA_CHECK(!stream.capturing(), "a graph is being captured, so nothing may wait for the GPU");
  const char* const complaint = "this call is synchronizing: it makes the host wait for the GPU";
  TCUDA_CHECK(sync_debug_mode() != 2, complaint);
  if (sync_debug_mode() && PyErr_WarnEx(PyExc_UserWarning, complaint, 1))
    ext::fail(TC_PYTHON_ERROR);
  const OnDevice on(stream.device);
  {
    const Unlocked unlocked;
    CU(cuStreamSynchronize, stream.handle);
  }
  raise_reported_fault();
}

void synchronize_device(int index) {
  const OnDevice on(index);
  TCUDA_CHECK(!active_stream().capturing(),
              "a graph is being captured, so nothing may wait for the GPU");
  {
    const Unlocked unlocked;
    CU(cuCtxSynchronize, );
  }
  raise_reported_fault();
}

}  // namespace tcuda
