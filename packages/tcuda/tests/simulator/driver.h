// The parts of the simulated driver.
#pragma once

#include <cuda.h>

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "machine.h"

namespace simulator {

constexpr int kDevices = 2;
constexpr size_t kCapacity = size_t{1} << 30;  // of each

// Every entry point holds this.
extern std::recursive_mutex mutex;
// After a kernel has failed, every call that waits returns this, as on a GPU.
extern CUresult failure;
extern thread_local CUcontext current_context;

#define ENTER                                   \
  const std::lock_guard lock(simulator::mutex); \
  if (!simulator::current_context) return CUDA_ERROR_INVALID_CONTEXT

int current_device();

// ---- memory.cpp

// Device memory can be touched only while one of these exists.
struct DeviceAccess {
  DeviceAccess();
  ~DeviceAccess();
};

// ---- streams.cpp

// Work runs only when something waits for it, so a missing wait gives a wrong result.
CUresult enqueue(CUstream stream, std::function<void()> work);
CUresult finish(CUstream stream);
CUresult finish_all();

// ---- threads.cpp

struct Launch {
  const SimulatedKernel* kernel;
  SimulatedIndex grid, block;
  unsigned shared_bytes;
  std::vector<std::vector<char>> arguments;
};
// Sets `failure` if the kernel touches memory that it may not, or its threads wait for ever.
void run(const Launch& launch);

}  // namespace simulator
