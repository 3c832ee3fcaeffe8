// The simulated driver's streams and events, which graphs.cpp shares with streams.cpp.
#pragma once

#include <deque>
#include <memory>

#include "driver.h"

// Each piece of captured work, with the pieces that it follows.
struct CUgraph_st {
  struct Node {
    std::function<void()> work;
    std::vector<size_t> after;
  };

  uint64_t id;
  std::vector<CUstream> streams;  // while it is captured; the first began that
  std::vector<Node> nodes = {};
  bool invalid = false;
};

struct CUstream_st {
  int device, priority = 0;
  std::deque<std::function<void()>> queue = {};
  uint64_t queued = 0, started = 0, asked_at = 0;
  std::shared_ptr<CUgraph_st> capture = {};
  std::vector<size_t> last_nodes = {};
};

struct CUevent_st {
  bool timed = false;
  CUstream stream = nullptr;
  uint64_t position = 0;
  bool asked = false;
  std::shared_ptr<double> time = {};  // in milliseconds
  std::shared_ptr<CUgraph_st> capture = {};
  std::vector<size_t> last_nodes = {};
};

namespace simulator {

CUstream resolve(CUstream stream);
bool is_default(CUstream stream);
// The wait of a stream for an event, when either is in a capture.
CUresult wait_in_capture(CUstream stream, CUevent event);

}  // namespace simulator
