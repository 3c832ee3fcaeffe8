// What the launcher in ops/sort.cpp passes to the kernels of sort.cuh.
#pragma once

#include "arguments.h"

namespace tc {

constexpr int kItemsPerThread = 8;

// A tile in shared memory leaves a gap after each thread's items, which spreads them over banks.
constexpr int slots_for(int items) { return items + items / kItemsPerThread; }

// A layout gives the start of each line in the input, the values and the indices.
struct SortOperands {
  const void* input;
  void* values;
  int64_t* indices;
  int64_t input_step, value_step, index_step;
  int64_t kept;  // how many of each sorted line the results have
  bool descending;
};

// A pass reads `length` items for each line from `from`, or the input if that is null. It writes
// to `to`, or the results if that is null.
struct SortPass {
  const void* from;
  void* to;
  int64_t length;
  int64_t run;   // the length of the runs that it sorts or joins, a power of two
  int64_t kept;  // how many of each sorted run are written to `to`
};

}  // namespace tc
