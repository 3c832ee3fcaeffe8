// What the kernels of recurrent.cuh are given. Everything is contiguous.
#pragma once

#include "arguments.h"

namespace tc {

// The rows of one step, and the number of sequences in the step that was taken before it.
struct RecurrentStep {
  int64_t start, sequences, last_start, last_sequences;
};

// The parts of a saved row are those of tcore's shapes/recurrent.h.
struct Recurrence {
  enum Cell : int32_t { kTanh, kRelu, kLstm, kGru };

  int64_t hidden, state, gates, memory, previous, unprojected, end;
  void* saved;
  void *h, *c;    // the states, or their gradients, updated in place
  void* weights;  // w_hh going forward, and its transpose going back
  bool projects() const { return end > unprojected; }
};

// A warp of a fused kernel takes one hidden unit of this many sequences.
constexpr int kWarpSequences = 4;

}  // namespace tc
