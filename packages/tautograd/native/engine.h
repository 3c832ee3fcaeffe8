// The backward pass. It runs on the thread that asks for it, and may be entered again by a hook.
#pragma once

#include "node.h"

namespace tautograd {

struct Request {
  const char* caller;  // for messages
  std::vector<Tensor> roots;
  std::vector<Tensor> seeds;   // one for each root; null for a scalar's 1
  std::vector<Tensor> inputs;  // when there are none, every leaf is wanted
  bool keep_graph;
  bool create_graph;
  bool accumulate;  // into `.grad`; otherwise the gradients of `inputs` are returned
  bool allow_unused;
  Object begin_span;  // while the profiler records: label -> an object with end(); otherwise null
};

std::vector<Tensor> run_backward(Request request);

// Whether the pass that this thread is in is limited to some tensors.
bool pass_has_inputs();

// Calls it when the pass that this thread is in has finished.
void queue_callback(Object callback);

}  // namespace tautograd
