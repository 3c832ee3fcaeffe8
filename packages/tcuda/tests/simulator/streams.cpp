// The simulated driver's streams and events.
#include "streams.h"

#include <algorithm>
#include <chrono>

namespace simulator {
namespace {

constexpr int kGreatestPriority = -3;

CUstream_st default_streams[kDevices] = {{0}, {1}};
std::deque<CUstream_st> created;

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

bool is_pending(CUevent event) { return event->stream && event->stream->started < event->position; }

}  // namespace

bool is_default(CUstream stream) { return resolve(stream) == &default_streams[current_device()]; }

CUstream resolve(CUstream stream) {
  return stream && stream != CU_STREAM_LEGACY ? stream : &default_streams[current_device()];
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
  stream = resolve(stream);
  if (stream->device != current_device()) return CUDA_ERROR_INVALID_HANDLE;
  if (CUgraph_st* const graph = stream->capture.get()) {
    graph->nodes.push_back({std::move(work), stream->last_nodes});
    stream->last_nodes = {graph->nodes.size() - 1};
    return graph->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : failure;
  }
  stream->queue.push_back(std::move(work));
  ++stream->queued;
  return failure;
}

CUresult finish(CUstream stream) {
  stream = resolve(stream);
  if (!stream->capture) return run_until(stream, stream->queued);
  stream->capture->invalid = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

// The newest stream goes first, which is the order least likely to hide a missing wait.
CUresult finish_all() {
  for (auto at = created.rbegin(); at != created.rend(); ++at) run_until(&*at, at->queued);
  for (CUstream_st& stream : default_streams) finish(&stream);
  return failure;
}

}  // namespace simulator

using namespace simulator;

CUresult cuCtxSynchronize() {
  ENTER;
  for (CUstream_st& stream : created) {
    if (stream.capture && stream.device == current_device()) return finish(&stream);
  }
  return finish_all();
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return *least = 0, *greatest = kGreatestPriority, CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int priority) {
  ENTER;
  priority = std::clamp(priority, kGreatestPriority, 0);
  *stream = &created.emplace_back(CUstream_st{current_device(), priority});
  return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  ENTER;
  return *priority = resolve(stream)->priority, CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER;
  return finish(stream);
}

// Pending work is not ready when first asked about, and is run when asked again.
CUresult cuStreamQuery(CUstream stream) {
  ENTER;
  stream = resolve(stream);
  if (stream->started == stream->queued || stream->asked_at == stream->queued)
    return finish(stream);
  return stream->asked_at = stream->queued, CUDA_ERROR_NOT_READY;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  ENTER;
  if (event->capture || resolve(stream)->capture) return wait_in_capture(resolve(stream), event);
  return enqueue(stream, [mark = *event] { run_until(mark.stream, mark.position); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  ENTER;
  *event = new CUevent_st{!(flags & CU_EVENT_DISABLE_TIMING)};
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) { return delete event, CUDA_SUCCESS; }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER;
  stream = resolve(stream);
  std::shared_ptr<double> time;
  if (event->timed && !stream->capture) {
    enqueue(stream, [time = time = std::make_shared<double>()] {
      const auto now = std::chrono::steady_clock::now().time_since_epoch();
      *time = std::chrono::duration<double, std::milli>(now).count();
    });
  }
  *event = {event->timed, stream, stream->queued, false, time, stream->capture, stream->last_nodes};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  const std::lock_guard lock(mutex);
  if (event->capture) return event->capture->invalid = true, CUDA_ERROR_CAPTURED_EVENT;
  return run_until(event->stream, event->position);
}

CUresult cuEventQuery(CUevent event) {
  const std::lock_guard lock(mutex);
  if (is_pending(event) && !event->asked) return event->asked = true, CUDA_ERROR_NOT_READY;
  return cuEventSynchronize(event);
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  ENTER;
  if (!start->time || !end->time) return CUDA_ERROR_INVALID_HANDLE;
  if (is_pending(start) || is_pending(end)) return CUDA_ERROR_NOT_READY;
  return *milliseconds = *end->time - *start->time, CUDA_SUCCESS;
}
