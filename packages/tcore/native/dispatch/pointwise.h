// What the generated runners of pointwise ops call.
#pragma once

#include "cpu/pointwise.h"

namespace tc {

struct Call;

struct PointwiseKernels {
  cpu::PointwiseKernel by_dtype[kDtypeCount];
  int64_t grain;
};

// `vectorised` is null, or the float32, float64, complex64 and complex128 kernels of the active
// instruction set, of which either pair may be null.
void run_pointwise(const Call& call, const PointwiseOp& op, const PointwiseKernels& kernels,
                   const cpu::PointwiseKernel* vectorised);

}  // namespace tc
