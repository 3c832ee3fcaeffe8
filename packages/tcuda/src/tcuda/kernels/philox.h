// Where a random kernel starts in a generator's sequence. The host's compiler and NVRTC read this.
#pragma once

#include <cstdint>

namespace tc {

// In a captured graph the generator's state is only known at each replay, which writes it to
// `replayed`. A kernel then takes seed = replayed[0] and offset += replayed[1].
struct PhiloxState {
  uint64_t seed, offset;
  const uint64_t* replayed;
};

}  // namespace tc
