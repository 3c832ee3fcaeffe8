// What the launchers in ops/places.cpp pass to the kernels of places.cuh.
#pragma once

#include "arguments.h"

namespace tc {

// One tensor of indices, which name positions that are `step` elements apart.
struct Lookup {
  enum Kind : int32_t { kUnused, kInt64, kInt32, kMask };  // a mask skips where it is false

  const char* data;
  int64_t size, step;
  Kind kind;
  bool wraps;  // whether a negative index counts from the end
};

enum class Combine : int32_t { kReplace, kAdd, kMultiply, kMaximum, kMinimum };

// Without a tensor of values, each is `number`. With one, that is their factor if `scales`.
struct Update {
  Number number = {};
  Combine how = Combine::kReplace;
  bool scales = false;
};

}  // namespace tc
