// The simulated driver's modules, which are shared libraries, and the launch of their kernels.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "driver.h"

struct CUfunc_st {
  const SimulatedKernel* kernel;
  int device;
  unsigned most_shared_bytes = 48 << 10;
};

using namespace simulator;

// The image is its length, and then a shared library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  ENTER;
  int64_t length;
  std::memcpy(&length, image, sizeof length);
  const int file = memfd_create("kernel", MFD_CLOEXEC);
  const bool written =
      write(file, static_cast<const char*>(image) + sizeof length, length) == length;
  // The loader knows a library by its path, so each gets a spelling of its own.
  static uint64_t loaded = 0;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = ++loaded; bits; bits /= 2) path += bits % 2 ? "./" : "../fd/";
  void* const library = written ? dlopen((path + std::to_string(file)).c_str(), RTLD_NOW) : nullptr;
  close(file);
  if (written && !library) std::fprintf(stderr, "%s\n", dlerror());
  *module = static_cast<CUmodule>(library);
  return library ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  ENTER;
  *function = new CUfunc_st{static_cast<SimulatedKernel*>(dlsym(module, name)), current_device()};
  return (*function)->kernel ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t*, CUmodule module, const char* name) {
  ENTER;
  *address = reinterpret_cast<CUdeviceptr>(dlsym(module, name));
  return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t*, size_t* size) {
  if (index >= function->kernel->argument_count) return CUDA_ERROR_INVALID_VALUE;
  return *size = function->kernel->argument_sizes[index], CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > 160 << 10)
    return CUDA_ERROR_INVALID_VALUE;
  return function->most_shared_bytes = value, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void**) {
  ENTER;
  if (function->device != current_device()) return CUDA_ERROR_INVALID_HANDLE;
  const uint64_t threads = uint64_t{block_x} * block_y * block_z;
  if (!grid_x || !grid_y || !grid_z || grid_y > 65535 || grid_z > 65535 || !threads ||
      threads > 1024 || block_z > 64 || shared_bytes > function->most_shared_bytes) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  Launch launch{
      function->kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, {}};
  size_t total = 0;
  for (size_t i = 0; i < launch.kernel->argument_count; ++i) {
    const char* const bytes = static_cast<const char*>(arguments[i]);
    launch.arguments.emplace_back(bytes, bytes + launch.kernel->argument_sizes[i]);
    total += launch.kernel->argument_sizes[i];
  }
  if (total > 32764) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [launch = std::move(launch)] { run(launch); });
}
