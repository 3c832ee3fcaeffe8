#pragma once

#include "common.cuh"

// A kernel cannot throw. The function gives zero, and the next wait for the GPU raises.
#define TC_CHECK(condition, ...) \
  if (!(condition)) return ::tc::report(::tc::Fault::kValue), 0
