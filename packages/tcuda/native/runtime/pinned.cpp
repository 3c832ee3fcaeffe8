#include "runtime/pinned.h"

#include <bit>
#include <map>
#include <mutex>
#include <vector>

namespace tcuda {
namespace {

struct Buffer {
  char* address;
  int64_t size;
  std::map<Stream*, CUevent> last_uses = {};
};

struct Cache {
  std::map<const char*, Buffer> buffers;  // under the GIL
  std::mutex mutex;
  std::multimap<int64_t, Buffer*> free;  // under the mutex
};
Cache& cache = *new Cache;

// Sizes are rounded up by at most a quarter, so that similar ones share buffers.
int64_t class_of(int64_t bytes) {
  const int64_t unit = std::max<int64_t>(512, std::bit_floor(uint64_t(bytes)) / 4);
  return std::max(unit, (bytes + unit - 1) / unit * unit);
}

bool is_idle(const Buffer& buffer) {
  for (const auto& [stream, event] : buffer.last_uses) {
    if (CU_TRY(cuEventQuery, event) != CUDA_SUCCESS) return false;
  }
  return true;
}

Buffer* take(int64_t size) {
  const std::lock_guard lock(cache.mutex);
  for (auto [at, end] = cache.free.equal_range(size); at != end; ++at) {
    if (is_idle(*at->second)) return cache.free.extract(at).mapped();
  }
  return nullptr;
}

void give_back(void* owner) {
  if (is_in_bad_fork()) return;
  auto* const buffer = static_cast<Buffer*>(owner);
  const std::lock_guard lock(cache.mutex);
  cache.free.emplace(buffer->size, buffer);
}

Buffer* find(const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  auto at = cache.buffers.upper_bound(byte);
  if (at == cache.buffers.begin()) return nullptr;
  Buffer& buffer = (--at)->second;
  return byte < buffer.address + buffer.size ? &buffer : nullptr;
}

}  // namespace

ext::Tensor pinned_bytes(int64_t bytes) {
  TCUDA_CHECK(bytes >= 0 && bytes < int64_t{1} << 60, "cannot pin ", bytes, " bytes");
  const OnDevice on(selected_device());
  const int64_t size = class_of(bytes);
  Buffer* buffer = take(size);
  if (!buffer) {
    void* memory;
    if (CU_TRY(cuMemHostAlloc, &memory, size, CU_MEMHOSTALLOC_PORTABLE) != CUDA_SUCCESS) {
      empty_pinned_cache();
      CU(cuMemHostAlloc, &memory, size, CU_MEMHOSTALLOC_PORTABLE);
    }
    auto* const address = static_cast<char*>(memory);
    buffer = &cache.buffers.emplace(address, Buffer{address, size}).first->second;
  }
  TcTensor* result;
  ext::check(api->borrow(buffer->address, bytes, Device(), give_back, buffer, &result));
  return ext::Tensor::adopt(result);
}

bool is_pinned(const void* address) { return find(address) != nullptr; }

bool hold_if_pinned(const void* address) {
  Buffer* const buffer = find(address);
  // A captured copy runs at each replay, so the graph's owner must keep the memory.
  if (buffer && !active_stream().capturing()) {
    CUevent& event = buffer->last_uses[&active_stream()];
    if (!event) CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    CU(cuEventRecord, event, active_stream().handle);
  }
  return buffer != nullptr;
}

void empty_pinned_cache() {
  const std::lock_guard lock(cache.mutex);
  if (cache.free.empty()) return;
  const OnDevice on(selected_device());
  for (const auto& [size, buffer] : std::exchange(cache.free, {})) {
    for (const auto& [stream, event] : buffer->last_uses) {
      CU(cuEventSynchronize, event);
      CU(cuEventDestroy, event);
    }
    CU(cuMemFreeHost, buffer->address);
    cache.buffers.erase(buffer->address);
  }
}

}  // namespace tcuda
