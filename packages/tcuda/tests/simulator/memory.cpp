// The simulated driver's memory: unreadable to the host, full of NaNs, and ending at a guard page.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "driver.h"

namespace simulator {
namespace {

constexpr size_t kCapacity = size_t{1} << 30;  // of each device
const size_t kPage = sysconf(_SC_PAGESIZE);

struct Allocation {
  char* pages;  // with a guard page on each side
  size_t length, bytes;
  int device;
};
std::map<CUdeviceptr, Allocation> allocations;
std::map<const char*, size_t> pinned;
size_t used[kDevices];
int accesses = 0;

void protect_all(int protection) {
  for (const auto& [address, each] : allocations) mprotect(each.pages, each.length, protection);
}

bool is_pinned(const void* address) {
  auto at = pinned.upper_bound(static_cast<const char*>(address));
  return at != pinned.begin() && (--at, address < at->first + at->second);
}

bool is_allocated(CUdeviceptr address, size_t bytes) {
  auto at = allocations.upper_bound(address);
  return at != allocations.begin() && (--at, address + bytes <= at->first + at->second.bytes);
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

DeviceAccess::DeviceAccess() {
  if (accesses++ == 0) protect_all(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--accesses == 0) protect_all(PROT_NONE);
}

}  // namespace simulator

using namespace simulator;

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  ENTER;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > kCapacity - used[current_device()]) return CUDA_ERROR_OUT_OF_MEMORY;
  const size_t length = (bytes + kPage - 1) / kPage * kPage;
  void* const mapped =
      mmap(nullptr, length + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  char* const pages = static_cast<char*>(mapped) + kPage;
  mprotect(pages, length, PROT_READ | PROT_WRITE);
  std::memset(pages, 0xff, std::min<size_t>(length, 32 << 20));
  mprotect(pages, length, PROT_NONE);
  *address = reinterpret_cast<CUdeviceptr>(pages + length - bytes) / 16 * 16;
  allocations[*address] = {pages, length, bytes, current_device()};
  used[current_device()] += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER;
  const auto found = allocations.find(address);
  if (found == allocations.end()) return CUDA_ERROR_INVALID_VALUE;
  const CUresult result = finish_all();
  const Allocation& each = found->second;
  // The addresses stay reserved, so that a use after this faults.
  mmap(each.pages, each.length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  used[each.device] -= each.bytes;
  allocations.erase(found);
  return result;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  ENTER;
  *total = kCapacity;
  *free = kCapacity - used[current_device()];
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  ENTER;
  if (posix_memalign(memory, 512, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  pinned[static_cast<char*>(*memory)] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* memory) {
  ENTER;
  if (!pinned.erase(static_cast<char*>(memory))) return CUDA_ERROR_INVALID_VALUE;
  std::free(memory);
  return CUDA_SUCCESS;
}

// Pinned memory is read when the copy runs, and any other at once.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  ENTER;
  if (is_pinned(from)) return enqueue(stream, [=] { std::memcpy(pointer(to), from, bytes); });
  std::vector<char> staged(static_cast<const char*>(from), static_cast<const char*>(from) + bytes);
  return enqueue(
      stream, [=, staged = std::move(staged)] { std::memcpy(pointer(to), staged.data(), bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER;
  const CUresult queued = enqueue(stream, [=] { std::memcpy(to, pointer(from), bytes); });
  return queued != CUDA_SUCCESS || is_pinned(to) ? queued : finish(stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER;
  if (!is_allocated(to, bytes) || !is_allocated(from, bytes)) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { std::memcpy(pointer(to), pointer(from), bytes); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes,
                           CUstream stream) {
  return cuMemcpyDtoDAsync(to, from, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  ENTER;
  if (!is_allocated(to, bytes)) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream, [=] { std::memset(pointer(to), value, bytes); });
}
