// The structs that launchers pass to kernels. Both the host's compiler and NVRTC read this file.
#pragma once

#include <cstdint>

namespace tc {

enum class Dtype : uint8_t;

// A Python number, converted in advance to each kind of type. A kernel reads it with to<T>().
struct Number {
  int64_t integer;
  double real, imaginary;
  float single;
  bool truth;
};

// A size, with what turns a division by it into a multiplication and a shift.
struct Divisor {
  int64_t size;
  uint32_t magic, shift;
};

constexpr int kMostAxes = 8;

// A shape and N sets of strides, the fastest dimension first. See offsets_of() in common.cuh.
template <int N>
struct Layout {
  int64_t count;
  int64_t rank;
  Divisor sizes[kMostAxes];
  int64_t steps[kMostAxes][N];  // in elements
};

struct PointwiseOptions {
  uint32_t absent = 0;  // a bit for each argument that is None, by position
  int8_t choice = -1;
  Dtype dtype = {};  // of the operands, before halves are widened
};

struct ReduceOutput {
  void *result, *second;
  int64_t count;  // of the elements behind each result
  double parameter;
};

// With several blocks for each result, a first pass writes `partials` and a second joins them.
struct ReducePass {
  void* partials;
  int64_t packs;   // how many packs of each result's elements can be read whole
  int32_t lanes;   // the threads of a block that share a result
  bool along;      // whether those are neighbours
  int64_t joined;  // the partials for each result in the second pass, and zero in the first
};

struct Fault {
  enum Kind : int32_t { kNone, kIndex, kClass, kProbability, kValue };

  int32_t kind, kernel;
  int64_t value, limit;
};

struct FaultLine {
  Fault* report;
  int64_t kernel;
};

}  // namespace tc
