// The forward half: run an op, and make the node that can take it backward.
#pragma once

#include "tensors.h"

namespace tautograd {

TcStatus record(const TcOp* op, const TcValue* arguments, TcValue* results);

}  // namespace tautograd
