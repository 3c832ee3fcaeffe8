// How the threads of a grid share the lines of a tensor. The host's compiler and NVRTC read this.
#pragma once

#include <cstdint>

namespace tc {

// Each of `count` lines has a team of `lanes` threads, a power of two. Along a contiguous line the
// lanes are neighbours. Across interleaved lines, neighbouring threads are in different teams.
struct Teams {
  int64_t count, lanes;
};

// How many packs of a line each thread keeps in registers between passes.
constexpr int kHeldPacks = 4;

// A contiguous vector of any floating dtype, for values that a thread reads or writes only once.
struct AnyFloats {
  enum Kind : int64_t { kHalf, kBFloat, kFloat, kDouble };

  void* data;
  Kind kind;
};

}  // namespace tc
