#include "tensor/allocator.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "tensor/error.h"
#include "tensor/platform.h"

namespace tc {
namespace {

// A sanitizer sees an overrun or a late use only in a block of the exact size, freed at once.
#ifdef TC_SANITIZE
constexpr bool kExactBlocks = true;
#else
constexpr bool kExactBlocks = false;
#endif

constexpr int64_t kAlignment = 64;
constexpr int64_t kSmallestCached = 16 << 10;  // malloc reuses smaller blocks well
constexpr int64_t kSmallestMapped = 1 << 20;
constexpr int64_t kMostCachedBytes = int64_t{1} << 30;
constexpr int64_t kLeastSlack = 16 << 20;
constexpr size_t kMostCachedBlocks = 1024;
constexpr int64_t kLargestRequest = int64_t{1} << 56;

int64_t round_up(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

void* obtain(int64_t bytes) {
  return bytes >= kSmallestMapped ? map_pages(bytes) : std::aligned_alloc(kAlignment, bytes);
}

void give_back(Block block) {
  if (block.capacity >= kSmallestMapped) {
    unmap_pages(block.data, block.capacity);
  } else {
    std::free(block.data);
  }
}

class Cache {
 public:
  Cache() {
    pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                   [] { get().mutex_.unlock(); });
    blocks_.reserve(kMostCachedBlocks + 1);
  }
  static Cache& get() {
    static Cache& cache = *new Cache;  // tensors may outlive static destructors
    return cache;
  }

  Block take(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    Block block = reuse(bytes);
    if (!block.data) {
      const int64_t in_use = live_ + bytes, peak = std::max(peak_, in_use);
      trim(peak - in_use + slack(peak));
      block = {obtain(bytes), bytes};
    }
    if (!block.data) {
      trim(0);
      block.data = obtain(bytes);
    }
    if (block.data) peak_ = std::max(peak_, live_ += block.capacity);
    return block;
  }

  void keep(Block block) {
    const std::lock_guard lock(mutex_);
    live_ -= block.capacity;
    if (block.capacity > kMostCachedBytes) return give_back(block);
    blocks_.push_back(block);
    idle_ += block.capacity;
    trim(kMostCachedBytes);
  }

 private:
  // What idle blocks may add to the most that was ever in use: up to a quarter, but only once
  // blocks have been dropped again and again, as in a loop. Building a model earns none.
  int64_t slack(int64_t peak) const {
    return std::clamp<int64_t>(dropped_ - peak, 0, std::max(peak / 4, kLeastSlack));
  }

  // The most recently freed block is the likeliest to be in the processor's cache still.
  Block reuse(int64_t bytes) {
    for (size_t i = blocks_.size(); i-- > 0;) {
      const Block block = blocks_[i];
      if (block.capacity >= bytes && block.capacity <= bytes + bytes / 8) {
        blocks_.erase(blocks_.begin() + i);
        idle_ -= block.capacity;
        return block;
      }
    }
    return {};
  }

  void trim(int64_t bound) {
    size_t dropped = 0;
    while (idle_ > bound || blocks_.size() - dropped > kMostCachedBlocks) {
      idle_ -= blocks_[dropped].capacity;
      dropped_ += blocks_[dropped].capacity;
      give_back(blocks_[dropped++]);
    }
    blocks_.erase(blocks_.begin(), blocks_.begin() + dropped);
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;  // oldest first
  int64_t idle_ = 0, live_ = 0, peak_ = 0, dropped_ = 0;
};

}  // namespace

Block allocate_block(int64_t bytes) {
  Block block;
  if (kExactBlocks) {
    block.capacity = std::max<int64_t>(bytes, 1);
    if (posix_memalign(&block.data, kAlignment, block.capacity) != 0) block.data = nullptr;
  } else if (bytes <= kSmallestCached - kAlignment) {
    block.capacity = round_up(std::max<int64_t>(bytes, 1), kAlignment);
    block.data = obtain(block.capacity);
  } else if (bytes <= kLargestRequest) {
    block = Cache::get().take(round_up(bytes, 4096));
  }
  TC_CHECK(block.data, "DefaultCPUAllocator: can't allocate memory: ", bytes,
           " bytes were asked for");
  return block;
}

void free_block(Block block) {
  if (kExactBlocks || block.capacity < kSmallestCached) {
    std::free(block.data);
  } else {
    Cache::get().keep(block);
  }
}

}  // namespace tc
