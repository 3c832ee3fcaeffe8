// The simulated driver's streams and events.
#include <deque>

#include "driver.h"

struct CUstream_st {
  int device;
  std::deque<std::function<void()>> queue = {};
  uint64_t queued = 0, started = 0;
};

struct CUevent_st {
  CUstream stream = nullptr;
  uint64_t position = 0;
  bool asked = false;
};

namespace simulator {
namespace {

CUstream_st default_streams[kDevices] = {{0}, {1}};
std::deque<CUstream_st> created;

CUstream resolve(CUstream stream) { return stream ? stream : &default_streams[current_device()]; }

CUresult run_until(CUstream stream, uint64_t position) {
  if (!stream || stream->started >= position) return failure;
  const DeviceAccess access;
  while (stream->started < position) {
    const std::function<void()> work = std::move(stream->queue.front());
    stream->queue.pop_front();
    ++stream->started;
    if (failure == CUDA_SUCCESS) work();
  }
  return failure;
}

}  // namespace

CUresult enqueue(CUstream stream, std::function<void()> work) {
  stream = resolve(stream);
  if (stream->device != current_device()) return CUDA_ERROR_INVALID_HANDLE;
  stream->queue.push_back(std::move(work));
  ++stream->queued;
  return failure;
}

CUresult finish(CUstream stream) { return run_until(resolve(stream), resolve(stream)->queued); }

// The newest stream goes first, which is the order least likely to hide a missing wait.
CUresult finish_all() {
  for (auto stream = created.rbegin(); stream != created.rend(); ++stream) finish(&*stream);
  for (CUstream_st& stream : default_streams) finish(&stream);
  return failure;
}

}  // namespace simulator

using namespace simulator;

CUresult cuCtxSynchronize() {
  ENTER;
  return finish_all();
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int) {
  ENTER;
  *stream = &created.emplace_back(CUstream_st{current_device()});
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER;
  return finish(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  ENTER;
  return enqueue(stream, [mark = *event] { run_until(mark.stream, mark.position); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  ENTER;
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return delete event, CUDA_SUCCESS; }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER;
  *event = {resolve(stream), resolve(stream)->queued};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  const std::lock_guard lock(mutex);
  return run_until(event->stream, event->position);
}

// Pending work is not ready when first asked about, and is run when asked again.
CUresult cuEventQuery(CUevent event) {
  const std::lock_guard lock(mutex);
  const bool pending = event->stream && event->stream->started < event->position;
  if (pending && !event->asked) return event->asked = true, CUDA_ERROR_NOT_READY;
  return cuEventSynchronize(event);
}
