// The in-place and out= forms of an op that can only make new results.
#pragma once

#include "dispatch/dispatcher.h"

namespace tc {

using Route = void (*)(const Op& op, const TcValue* arguments, TcValue* results);

// Computes the plain form, checks its results and copies them to their targets, all through
// `route`. Nothing is written until everything is read, so arguments may overlap the targets.
void compute_and_copy(const Op& op, const TcValue* arguments, Route route);

// The results of an op that returns what it wrote.
void return_written(const Op& op, const TcValue* arguments, TcValue* results);

}  // namespace tc
