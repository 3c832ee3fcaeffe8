// The link from a tensor to the graph, and how a write changes it.
#pragma once

#include "node.h"

namespace tautograd {

// The state of a leaf, or of a tensor that retains its gradient.
struct TensorState : Slot {
  explicit TensorState(TcTensor* owner) : Slot{false}, tensor(owner) {}
  ~TensorState();

  TcTensor* tensor;
  Edge history;                 // null for a leaf
  Node* accumulator = nullptr;  // owned by the graphs that use the leaf, and owning the leaf
  bool retains_grad = false;
  Object hooks, post_accumulate_hooks;
};

// Null unless the tensor has one; `state_of` makes one.
TensorState* find_state(TcTensor* tensor);
TensorState& state_of(TcTensor* tensor);

inline bool is_leaf_with_grad(const TcTensor* tensor) {
  return (tensor->flags & (TC_REQUIRES_GRAD | TC_HAS_HISTORY)) == TC_REQUIRES_GRAD;
}

// Where the tensor's gradient goes; null if it needs none. A view whose memory has been written
// since it was taken gets a new history here, from its base.
Edge edge_of(TcTensor* tensor);
void set_history(TcTensor* tensor, Output* history);
// What a view taken of this tensor inherits.
ViewLimit view_limit_of(TcTensor* tensor);
void retain_grad(TcTensor* tensor);

// Raises unless a write to the tensor can be recorded.
void check_writable(TcTensor* tensor);
// Whether it is a view that leaves out some of its base.
bool is_partial_view(TcTensor* tensor);
// After a write: `written` is the history of the new values. A view passes it to its base.
void rebase_history(TcTensor* tensor, Output* written);

// What tcore calls for the autograd slot.
void destroy_slot(void* slot);
int traverse_slot(void* slot, int (*visit)(void*, void*), void* context);
void clear_slot(void* slot);

}  // namespace tautograd
