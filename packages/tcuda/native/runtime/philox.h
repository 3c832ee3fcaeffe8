// Drawing from a GPU's counter-based generator.
#pragma once

#include "kernels/philox.h"
#include "runtime/devices.h"

namespace tcuda {

// Takes `count` steps for a kernel on the active stream. A null generator is the GPU's default one.
// Python launchers have `tcuda._philox.draw`.
PhiloxState draw(void* generator, uint64_t count);

}  // namespace tcuda
