// Capturing the work of streams as a graph, which one call then queues again.
#pragma once

#include <vector>

#include "runtime/devices.h"

namespace tcuda {

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  ~Graph() { reset(); }

  // On the current stream of a GPU. Returns the driver's number for the capture.
  uint64_t begin(int device, uint64_t pool);
  // The streams stop capturing even if it raises.
  void end();
  void instantiate();
  void replay();
  void reset();

  CUgraph graph() const { return graph_; }
  CUgraphExec executable() const { return executable_; }

 private:
  friend void join_capture(Stream&);
  CUresult stop_capturing();

  int device_ = 0;
  uint64_t pool_ = 0;
  std::vector<Stream*> streams_;  // while capturing: the first, and those that have joined it
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

// For a stream that has just waited for an event: if that was captured, so is the stream now.
void join_capture(Stream& stream);

}  // namespace tcuda
