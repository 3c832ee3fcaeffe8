// Running each node of a backward pass on the GPU stream that its forward op ran on.
//
// A stream that becomes current first waits for the one before it. So a gradient is ready wherever
// it is used, and a stream reuses no memory that an earlier node may still be reading on another.
#pragma once

#include <algorithm>
#include <vector>

#include "node.h"

namespace tautograd {

class StreamTrail {
 public:
  StreamTrail() = default;
  StreamTrail(const StreamTrail&) = delete;
  ~StreamTrail() {
    if (!left_.empty()) go_back();  // a pass has failed, and its own error is the one to report
  }

  void follow(const Node& node) {
    const TcBackend& backend = *api->backend(TC_CUDA);
    void* const current = backend.current_stream(node.stream_device);
    if (!current || current == node.stream) return;
    if (std::find(left_.begin(), left_.end(), current) == left_.end()) left_.push_back(current);
    tc::ext::check(backend.follow_stream(node.stream));
  }

  // Makes every stream that was left wait for the rest of the pass, because memory that the pass
  // freed has gone back to them. On each device the caller's was left first, so it ends up current.
  TcStatus go_back() {
    TcStatus status = TC_OK;
    for (; !left_.empty(); left_.pop_back()) {
      status = std::max(status, api->backend(TC_CUDA)->follow_stream(left_.back()));
    }
    return status;
  }

 private:
  std::vector<void*> left_;
};

}  // namespace tautograd
