// The simulated driver's memory: unreadable to the host, full of NaNs, and ending at a guard page.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>

#include "driver.h"

namespace simulator {
namespace {

const size_t kPage = sysconf(_SC_PAGESIZE);

struct Allocation {
  char* pages;  // with a guard page on each side
  size_t length, bytes;
  int device;
  int file = -1;  // that holds the pages, once they are shared with other processes
  bool is_foreign = false;
};
struct SharedHandle {
  int process, file;
  size_t length, bytes;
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

// Inaccessible pages between two guards.
char* reserve(size_t length) {
  void* const mapped =
      mmap(nullptr, length + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapped == MAP_FAILED ? nullptr : static_cast<char*>(mapped) + kPage;
}

CUdeviceptr add(const Allocation& each) {
  const auto address =
      reinterpret_cast<CUdeviceptr>(each.pages + each.length - each.bytes) / 16 * 16;
  allocations[address] = each;
  return address;
}

CUresult remove(CUdeviceptr address, bool is_foreign) {
  const auto found = allocations.find(address);
  if (found == allocations.end() || found->second.is_foreign != is_foreign)
    return CUDA_ERROR_INVALID_VALUE;
  const CUresult result = finish_all();
  const Allocation& each = found->second;
  // The addresses stay reserved, so that a use after this faults, in other processes too.
  mmap(each.pages, each.length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  if (each.file >= 0 && ftruncate(each.file, 0) == 0) close(each.file);
  if (!is_foreign) used[each.device] -= each.bytes;
  allocations.erase(found);
  return result;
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
  char* const pages = reserve(length);
  if (!pages) return CUDA_ERROR_OUT_OF_MEMORY;
  mprotect(pages, length, PROT_READ | PROT_WRITE);
  std::memset(pages, 0xff, std::min<size_t>(length, 32 << 20));
  mprotect(pages, length, PROT_NONE);
  *address = add({pages, length, bytes, current_device()});
  used[current_device()] += bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER;
  return remove(address, false);
}

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  ENTER;
  const auto found = allocations.find(address);
  if (found == allocations.end() || found->second.is_foreign) return CUDA_ERROR_INVALID_VALUE;
  Allocation& each = found->second;
  if (each.file < 0) {
    const DeviceAccess access;
    each.file = memfd_create("device", MFD_CLOEXEC);
    if (write(each.file, each.pages, each.length) != ssize_t(each.length))
      return CUDA_ERROR_MAP_FAILED;
    mmap(each.pages, each.length, PROT_NONE, MAP_SHARED | MAP_FIXED, each.file, 0);
  }
  const SharedHandle shared{getpid(), each.file, each.length, each.bytes};
  *handle = {};
  std::memcpy(handle, &shared, sizeof shared);
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned) {
  ENTER;
  SharedHandle shared;
  std::memcpy(&shared, &handle, sizeof shared);
  if (shared.process == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
  char path[64];
  std::snprintf(path, sizeof path, "/proc/%d/fd/%d", shared.process, shared.file);
  const int file = open(path, O_RDWR | O_CLOEXEC);
  char* const pages = file < 0 ? nullptr : reserve(shared.length);
  if (!pages) return CUDA_ERROR_INVALID_HANDLE;
  mmap(pages, shared.length, PROT_NONE, MAP_SHARED | MAP_FIXED, file, 0);
  close(file);
  *address = add({pages, shared.length, shared.bytes, current_device(), -1, true});
  return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  ENTER;
  return remove(address, true);
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  ENTER;
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL || !is_allocated(address, 1))
    return CUDA_ERROR_INVALID_VALUE;
  *static_cast<int*>(value) = std::prev(allocations.upper_bound(address))->second.device;
  return CUDA_SUCCESS;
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
