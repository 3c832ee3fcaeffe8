#include "runtime/graphs.h"

#include <map>

#include "runtime/allocator.h"

namespace tcuda {
namespace {

std::map<uint64_t, Graph*>& under_way = *new std::map<uint64_t, Graph*>;  // under the GIL

// Zero if it is not capturing.
uint64_t capture_of(const Stream& stream) {
  CUstreamCaptureStatus status;
  cuuint64_t capture = 0;
  CU(cuStreamGetCaptureInfo, stream.handle, &status, &capture, nullptr, nullptr, nullptr, nullptr);
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? capture + 1 : 0;
}

}  // namespace

uint64_t Graph::begin(int device, uint64_t pool) {
  TCUDA_CHECK(!pool_, "capture_begin: this CUDAGraph has captured already; reset() it first");
  const OnDevice on(device);
  Stream& stream = active_stream();
  TCUDA_CHECK(stream.handle,
              "capture_begin: the default stream cannot be captured; select another");
  TCUDA_CHECK(!stream.capturing(), "capture_begin: the current stream is being captured already");
  // The stricter modes would forbid loading a kernel and growing the allocator.
  CU(cuStreamBeginCapture, stream.handle, CU_STREAM_CAPTURE_MODE_RELAXED);
  device_ = device;
  hold_graph_pool(stream.capture_pool = pool_ = pool, 1);
  streams_ = {&stream};
  under_way[stream.capture = capture_of(stream)] = this;
  return stream.capture;
}

CUresult Graph::stop_capturing() {
  const OnDevice on(device_);
  const CUstream first = streams_[0]->handle;
  // The driver refuses to end with a stream unjoined. If a wait fails, the end says why.
  for (Stream* stream : streams_) ext::guarded([&] { wait_for(*streams_[0], *stream); });
  under_way.erase(streams_[0]->capture);
  for (Stream* stream : std::exchange(streams_, {})) stream->capture = stream->capture_pool = 0;
  const CUresult result = CU_TRY(cuStreamEndCapture, first, &graph_);
  if (result != CUDA_SUCCESS) graph_ = nullptr;
  return result;
}

void Graph::end() {
  TCUDA_CHECK(!streams_.empty(), "capture_end: this CUDAGraph is not capturing");
  const CUresult result = stop_capturing();
  if (result != CUDA_SUCCESS) reset();
  check_driver(result, "cuStreamEndCapture");
}

void Graph::instantiate() {
  TCUDA_CHECK(graph_, "this CUDAGraph holds no finished capture");
  const OnDevice on(device_);
  if (executable_) CU(cuGraphExecDestroy, std::exchange(executable_, nullptr));
  CU(cuGraphInstantiateWithFlags, &executable_, graph_,
     CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);  // in case a library allocates in it
}

void Graph::replay() {
  if (!executable_) instantiate();
  const OnDevice on(device_);
  TCUDA_CHECK(!active_stream().capturing(), "replay: a graph cannot be replayed during a capture");
  CU(cuGraphLaunch, executable_, active_stream().handle);
}

void Graph::reset() {
  if (!pool_ || is_in_bad_fork()) return;
  if (!streams_.empty()) stop_capturing();
  if (executable_) CU_TRY(cuGraphExecDestroy, std::exchange(executable_, nullptr));
  if (graph_) CU_TRY(cuGraphDestroy, std::exchange(graph_, nullptr));
  hold_graph_pool(std::exchange(pool_, 0), -1);
}

void join_capture(Stream& stream) {
  if (under_way.empty() || stream.capturing() || !stream.handle) return;
  const auto found = under_way.find(capture_of(stream));
  if (found == under_way.end()) return;
  stream.capture = found->first;
  stream.capture_pool = found->second->pool_;
  found->second->streams_.push_back(&stream);
}

}  // namespace tcuda
