// Handing a call whose shape rule has run to the backend of its device.
#pragma once

#include "tcore/abi.h"

namespace tc {

// Whether this thread is inside a backend's kernel launcher.
inline constinit thread_local bool in_backend = false;

void run_on_backend(const TcKernelCall& call);

}  // namespace tc
