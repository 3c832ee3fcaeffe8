// NVIDIA's driver, loaded when it is first needed, so that the package imports without one.
#pragma once

#include <cuda.h>

#include "runtime/error.h"

namespace tcuda {

// Both raise, with what to install or what failed.
void* find_in_driver(const char* name);
[[noreturn]] void fail_in_driver(CUresult result, const char* function);

// cuda.h renames many functions to their `_v2`, so the name is taken after expansion.
#define TCUDA_NAME_OF(function) #function
#define CU_TRY(function, ...)                                                                    \
  [] {                                                                                           \
    static const auto found =                                                                    \
        reinterpret_cast<decltype(&function)>(::tcuda::find_in_driver(TCUDA_NAME_OF(function))); \
    return found;                                                                                \
  }()(__VA_ARGS__)
// Calls the driver, and raises if it fails.
#define CU(function, ...) ::tcuda::check_driver(CU_TRY(function, __VA_ARGS__), #function)

inline void check_driver(CUresult result, const char* function) {
  if (result != CUDA_SUCCESS) [[unlikely]] {
    fail_in_driver(result, function);
  }
}

inline CUdeviceptr on_device(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

}  // namespace tcuda
