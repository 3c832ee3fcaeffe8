// What the shape rules and the kernels of the ops on packed weights agree on.
#pragma once

#include <cstdint>

namespace tc::shapes {

// The columns in a panel of weights: one cache line, whatever the instruction set.
inline constexpr int64_t kPackedColumns = 16;

enum class Activation {
  none,
  clamp,
  leaky_relu,
  gelu,
  gelu_tanh,
  silu,
  hardswish,
  hardsigmoid,
  sigmoid,
  tanh
};

// Raises if there is none of this name.
Activation activation_named(const char* name, int64_t length);

}  // namespace tc::shapes
