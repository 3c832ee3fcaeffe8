#include "runtime/driver.h"

#include <dlfcn.h>

namespace tcuda {

void* find_in_driver(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  TCUDA_CHECK(library, "no NVIDIA driver was found (libcuda.so.1): install version 580 or later");
  void* const function = dlsym(library, name);
  TCUDA_CHECK(function, "the NVIDIA driver has no ", name, ": install version 580 or later");
  return function;
}

void fail_in_driver(CUresult result, const char* function) {
  const char* text = nullptr;
  CU_TRY(cuGetErrorString, result, &text);
  raise(TC_RUNTIME_ERROR, "CUDA error: ", text ? text : "unknown", " (", function, " returned ",
        int(result), ")");
}

}  // namespace tcuda
