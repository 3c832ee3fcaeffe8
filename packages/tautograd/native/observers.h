// What Python may ask to see of each new node: the tensors that it saves, and where it was made.
#pragma once

#include "node.h"

namespace tautograd {

// Each is per thread, and null turns it off.
void set_saved_hooks(Object hooks);  // a tuple (pack, unpack)
void set_site_maker(Object make);    // takes no arguments, and returns the node's `site`

extern int observers_set;  // in all threads together
void run_observers(Node& node);

// For a node that is complete and attached to its results, since Python may run.
inline void observe(Node& node) {
  if (observers_set) [[unlikely]] {
    run_observers(node);
  }
}

// Applies a node that has a site, which watches the step and adds to any error from it.
void apply_watched(Node& node, Tensor* grads, const bool* needed, Tensor* results);

}  // namespace tautograd
