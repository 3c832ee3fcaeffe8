// Adding gradients up: on their way into a node, and in a tensor's `.grad`.
#pragma once

#include "node.h"

namespace tautograd {

// The node that adds to the `.grad` of a leaf.
Edge accumulator_of(TcTensor* leaf);
// The leaf of such a node, or null for any other node.
TcTensor* leaf_of(Node& node);

// Sums a gradient over what was broadcast, and casts it, to suit `output`. `source` made it.
Tensor conform(Tensor grad, const Output& output, const Node& source);
// total += grad, in the memory of either where nothing else can see it.
void add_to(Tensor& total, Tensor grad);
// tensor.grad += grad, for a tensor that retains its gradient.
void add_retained(const Tensor& tensor, const Tensor& grad);

}  // namespace tautograd
