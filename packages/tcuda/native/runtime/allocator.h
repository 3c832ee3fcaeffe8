// The caching allocator of GPU memory.
//
// The driver is slow to allocate, and waits for the whole GPU to free. So segments are kept, and
// cut into blocks. A freed block goes back to the pool of the stream that it was allocated on,
// where the next use is queued after the last and so needs no wait.
#pragma once

#include <vector>

#include "runtime/devices.h"

namespace tcuda {

struct Pool;

struct Block {
  enum class State : uint8_t {
    Free,
    InUse,
    Waiting
  };  // the last: freed, but used on other streams

  char* address;
  int64_t size;
  Pool* pool;
  Block *before = nullptr, *after = nullptr;  // its neighbours in the segment
  int64_t requested = 0;
  State state = State::Free;
  int unfinished_events = 0;
  std::vector<Stream*> other_streams = {};
};

// For use on the current stream of that GPU. Raises OutOfMemoryError, after freeing the cache.
Block* allocate_block(int device, int64_t bytes);
// On any thread, with or without the GIL.
void free_block(Block* block);
// The block in use that holds an address, or null.
Block* find_block(int device, const void* address);
// The start of the segment that holds an address, or null.
const char* segment_start(int device, const void* address);
// Once freed, the block is not reused until the stream has done what is queued on it.
void record_stream(Block* block, Stream& stream);
// Gives the driver back the segments that are wholly free.
void empty_cache(int device);

// A graph replays on the addresses that it captured, so its pool's memory is kept from all else
// while the pool has holders.
uint64_t new_graph_pool();
void hold_graph_pool(uint64_t pool, int change);

void set_memory_limit(int device, int64_t bytes);
// Without caching, each block is an allocation of its own, which lets a checker see overruns.
void set_caching(bool enabled);

struct Gauge {
  int64_t current = 0, peak = 0, added = 0, removed = 0;
  void change(int64_t amount);
};
struct MemoryUse {
  Gauge allocation, segment, active, allocated_bytes, reserved_bytes, active_bytes, requested_bytes;
  Gauge inactive_split, inactive_split_bytes;  // free blocks that share a segment with others
};
constexpr std::pair<const char*, Gauge MemoryUse::*> kGauges[] = {
    {"allocation", &MemoryUse::allocation},
    {"segment", &MemoryUse::segment},
    {"active", &MemoryUse::active},
    {"inactive_split", &MemoryUse::inactive_split},
    {"allocated_bytes", &MemoryUse::allocated_bytes},
    {"reserved_bytes", &MemoryUse::reserved_bytes},
    {"active_bytes", &MemoryUse::active_bytes},
    {"inactive_split_bytes", &MemoryUse::inactive_split_bytes},
    {"requested_bytes", &MemoryUse::requested_bytes}};
struct MemoryStatistics {
  MemoryUse all, small_pool, large_pool;
  int64_t retries = 0, failures = 0;
};
MemoryStatistics memory_statistics(int device);
void reset_memory_statistics(int device, bool peaks, bool totals);

struct Segment {
  Stream* stream;
  uint64_t graph_pool;
  bool small;
  std::vector<Block> blocks;
};
std::vector<Segment> memory_snapshot(int device);

}  // namespace tcuda
