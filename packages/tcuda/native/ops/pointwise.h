// Launching the kernels that are generated from pointwise entries.
#pragma once

#include "launch/call.h"
#include "launch/kernel.h"

namespace tcuda {

constexpr int kMostOperands = 5, kMostParameters = 4;

// One input of a pointwise kernel: a tensor on the active GPU, or else a number.
struct Operand {
  Tensor tensor;
  Number number = {};
};

// `kernel` is "pointwise" of pointwise.cuh, with definitions that include a struct named Functor.
// The operands are computed in the widened `common`, and none may partly overlap the result.
void run_pointwise(Kernel& kernel, const Tensor& result, Span<Operand> operands,
                   Span<Number> parameters, Dtype common, PointwiseOptions options = {});

// What the generator knows of an entry.
struct PointwiseEntry {
  const char* file;
  const char* functor;
  // Positions among the arguments.
  uint8_t operand_count, operands[kMostOperands];
  uint8_t parameter_count, parameters[kMostParameters];
  Kernel* kernel = nullptr;
};

void launch_pointwise(const Call& call, PointwiseEntry& entry);
// Generated. Null for an op that is not pointwise.
const PointwiseEntry* find_pointwise_entry(std::string_view name);

// Runs the pointwise ops that tcore has queued as one kernel: see tcore/chain.h.
void launch_chain(const TcKernelCall& chain);

}  // namespace tcuda
