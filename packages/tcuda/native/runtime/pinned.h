// Page-locked host memory, which a GPU copies to and from while the host goes on.
#pragma once

#include "runtime/devices.h"

namespace tcuda {

// A uint8 vector on the CPU. Its memory is cached when freed.
ext::Tensor pinned_bytes(int64_t bytes);
bool is_pinned(const void* address);
// If the address is pinned, keeps its memory from reuse until the active stream has done what is
// queued on it, and returns true.
bool hold_if_pinned(const void* address);
void empty_pinned_cache();

}  // namespace tcuda
