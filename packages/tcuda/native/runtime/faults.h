// Faults that only a kernel can see, such as an index out of range.
//
// An assertion would leave the context unusable. So a kernel skips the access and writes a report
// to host memory, and the next wait for the GPU raises it.
#pragma once

#include "runtime/driver.h"

namespace tcuda {

// Tells the kernels of a module where to report, and under what name.
void connect_faults(CUmodule module, const std::string& name);
void raise_reported_fault();

}  // namespace tcuda
