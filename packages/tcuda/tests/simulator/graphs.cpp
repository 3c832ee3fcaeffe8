// The simulated driver's capture of streams, and its replay of what was captured.
#include <algorithm>

#include "streams.h"

using Work = std::vector<std::function<void()>>;
struct CUgraphExec_st {
  std::shared_ptr<const Work> work;
};

namespace simulator {
namespace {

// The newest branch goes first, which is the order least likely to hide a missing wait. Work that
// is taken leaves an empty node.
void take_in_order(CUgraph_st& graph, std::vector<size_t> last, std::vector<CUgraph_st::Node>& to) {
  std::ranges::sort(last, std::greater());
  for (size_t index : last) {
    if (!graph.nodes[index].work) continue;
    take_in_order(graph, graph.nodes[index].after, to);
    to.push_back({std::exchange(graph.nodes[index].work, nullptr), {}});
  }
}

}  // namespace

CUresult wait_in_capture(CUstream stream, CUevent event) {
  const auto refuse = [&](CUresult reason) {
    (stream->capture ? stream->capture : event->capture)->invalid = true;
    return reason;
  };
  if (!event->capture) return refuse(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  if (event->capture->streams.empty()) return CUDA_ERROR_INVALID_VALUE;
  if (is_default(stream)) return refuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream->capture) (stream->capture = event->capture)->streams.push_back(stream);
  if (stream->capture != event->capture) return refuse(CUDA_ERROR_STREAM_CAPTURE_MERGE);
  for (size_t node : event->last_nodes) stream->last_nodes.push_back(node);
  return CUDA_SUCCESS;
}

}  // namespace simulator

using namespace simulator;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  ENTER;
  static uint64_t begun = 0;
  if (is_default(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  stream->capture = std::make_shared<CUgraph_st>(CUgraph_st{++begun, {stream}});
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph*, const CUgraphNode**, const CUgraphEdgeData**, size_t*) {
  ENTER;
  const CUgraph_st* const graph = resolve(stream)->capture.get();
  *status = !graph           ? CU_STREAM_CAPTURE_STATUS_NONE
            : graph->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (graph && id) *id = graph->id;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* result) {
  ENTER;
  const std::shared_ptr<CUgraph_st> graph = resolve(stream)->capture;
  if (!graph) return CUDA_ERROR_ILLEGAL_STATE;
  if (graph->streams[0] != stream) return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  CUgraph_st ordered{graph->id, {}};
  take_in_order(*graph, stream->last_nodes, ordered.nodes);
  for (CUstream each : std::exchange(graph->streams, {})) each->capture = {}, each->last_nodes = {};
  if (graph->invalid) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (ordered.nodes.size() != graph->nodes.size()) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  return *result = new CUgraph_st(std::move(ordered)), CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  ENTER;
  const auto work = std::make_shared<Work>();
  for (const CUgraph_st::Node& node : graph->nodes) work->push_back(node.work);
  return *executable = new CUgraphExec_st{work}, CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ENTER;
  return enqueue(stream, [all = executable->work] {
    for (const std::function<void()>& work : *all) {
      if (failure == CUDA_SUCCESS) work();
    }
  });
}

CUresult cuGraphDestroy(CUgraph graph) { return delete graph, CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return delete executable, CUDA_SUCCESS; }
