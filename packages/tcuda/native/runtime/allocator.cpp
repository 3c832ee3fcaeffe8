#include "runtime/allocator.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace tcuda {

// The free blocks of one stream and one class of size.
struct Pool {
  struct BySize {
    bool operator()(const Block* a, const Block* b) const {
      return a->size != b->size ? a->size < b->size : a->address < b->address;
    }
  };

  Stream* stream;
  uint64_t graph_pool;
  bool small;
  bool cached;
  std::set<Block*, BySize> free = {};
};

void Gauge::change(int64_t amount) {
  current += amount;
  peak = std::max(peak, current);
  (amount > 0 ? added : removed) += amount > 0 ? amount : -amount;
}

namespace {

constexpr int64_t kMebibyte = 1 << 20, kGranule = 512;
// Small blocks have segments of their own, so that they do not pin large ones.
constexpr int64_t kMostSmall = kMebibyte, kSmallSegment = 2 * kMebibyte;
constexpr int64_t kMostSharing = 10 * kMebibyte, kSharedSegment = 20 * kMebibyte;

bool caching = true;
std::map<uint64_t, int>& graph_pool_holders = *new std::map<uint64_t, int>;  // under the GIL

int64_t round_up(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

std::string in_units(int64_t bytes) {
  char text[32];
  const bool large = bytes >= 1024 * kMebibyte;
  std::snprintf(text, sizeof text, "%.2f %s", bytes / (large ? 0x1p30 : 0x1p20),
                large ? "GiB" : "MiB");
  return text;
}

class Allocator {
 public:
  // Null if there is no room. All but `release` need the GPU's context to be current.
  Block* allocate(Stream& stream, int64_t bytes) {
    if (!stream.capturing()) reclaim(false);
    const bool cached = caching || stream.capturing();
    const int64_t size = cached ? round_up(bytes, kGranule) : bytes;
    Pool& pool = pool_for(stream, size <= kMostSmall, cached);
    Block* block = take_cached(pool, size);
    if (!block) block = new_segment(pool, size);
    if (!block && !stream.capturing()) {
      ++statistics.retries;
      trim();
      block = take_cached(pool, size);
      if (!block) block = new_segment(pool, size);
    }
    if (!block) return nullptr;
    split(*block, size);
    block->state = Block::State::InUse;
    block->requested = bytes;
    count_use(*block, 1);
    count(pool, &MemoryUse::active, &MemoryUse::active_bytes, block->size);
    return block;
  }

  // Calls no driver function, because this thread may have no context, or be a forked child.
  void release(Block* block) {
    count_use(*block, -1);
    if (block->other_streams.empty() && block->pool->cached) return recycle(block);
    block->state = Block::State::Waiting;
    released_.push_back(block);
  }

  void trim() {
    reclaim(true);
    for (auto at = segments.begin(); at != segments.end();) {
      Block* const block = (at++)->second;
      const bool idle = block->state == Block::State::Free && !block->after;
      if (idle && !graph_pool_holders.count(block->pool->graph_pool)) drop_segment(block);
    }
  }

  std::mutex mutex;
  std::map<const char*, Block*> segments;  // the first block of each
  MemoryStatistics statistics;
  int64_t limit = INT64_MAX;

 private:
  Pool& pool_for(Stream& stream, bool small, bool cached) {
    const auto key = std::tuple(&stream, stream.capture_pool, small, cached);
    return pools_.try_emplace(key, Pool{&stream, stream.capture_pool, small, cached}).first->second;
  }

  void count(const Pool& pool, Gauge MemoryUse::* number, Gauge MemoryUse::* bytes, int64_t size) {
    for (MemoryUse* use :
         {&statistics.all, pool.small ? &statistics.small_pool : &statistics.large_pool}) {
      if (number) (use->*number).change(size > 0 ? 1 : -1);
      (use->*bytes).change(size);
    }
  }

  void count_use(const Block& block, int sign) {
    count(*block.pool, &MemoryUse::allocation, &MemoryUse::allocated_bytes, sign * block.size);
    count(*block.pool, nullptr, &MemoryUse::requested_bytes, sign * block.requested);
  }

  void count_free(const Block& block, int sign) {
    if (!block.before && !block.after) return;
    count(*block.pool, &MemoryUse::inactive_split, &MemoryUse::inactive_split_bytes,
          sign * block.size);
  }

  void add_free(Block* block) {
    block->pool->free.insert(block);
    count_free(*block, 1);
  }

  void remove_free(Block* block) {
    block->pool->free.erase(block);
    count_free(*block, -1);
  }

  Block* take_cached(Pool& pool, int64_t size) {
    Block key{nullptr, size, &pool};
    const auto best = pool.free.lower_bound(&key);
    if (best == pool.free.end()) return nullptr;
    count_free(**best, -1);
    return pool.free.extract(best).value();
  }

  Block* new_segment(Pool& pool, int64_t size) {
    const int64_t bytes = !pool.cached           ? size
                          : pool.small           ? kSmallSegment
                          : size <= kMostSharing ? kSharedSegment
                                                 : round_up(size, kSmallSegment);
    if (bytes > limit - statistics.all.reserved_bytes.current) return nullptr;
    CUdeviceptr address;
    const CUresult result = CU_TRY(cuMemAlloc, &address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check_driver(result, "cuMemAlloc");
    count(pool, &MemoryUse::segment, &MemoryUse::reserved_bytes, bytes);
    Block* const block = new Block{reinterpret_cast<char*>(address), bytes, &pool};
    return segments[block->address] = block;
  }

  void drop_segment(Block* block) {
    CU(cuMemFree, on_device(block->address));
    count(*block->pool, &MemoryUse::segment, &MemoryUse::reserved_bytes, -block->size);
    block->pool->free.erase(block);
    segments.erase(block->address);
    delete block;
  }

  void split(Block& block, int64_t size) {
    if (block.size - size < (block.pool->small ? kGranule : kMostSmall)) return;
    Block* const rest =
        new Block{block.address + size, block.size - size, block.pool, &block, block.after};
    if (block.after) block.after->before = rest;
    block.after = rest;
    block.size = size;
    add_free(rest);
  }

  static void absorb_next(Block& block) {
    Block* const next = block.after;
    block.size += next->size;
    block.after = next->after;
    if (block.after) block.after->before = &block;
    delete next;
  }

  void recycle(Block* block) {
    Pool& pool = *block->pool;
    count(pool, &MemoryUse::active, &MemoryUse::active_bytes, -block->size);
    block->state = Block::State::Free;
    if (!pool.cached) return drop_segment(block);
    if (block->after && block->after->state == Block::State::Free) {
      remove_free(block->after);
      absorb_next(*block);
    }
    if (block->before && block->before->state == Block::State::Free) {
      block = block->before;
      remove_free(block);
      absorb_next(*block);
    }
    add_free(block);
  }

  // Marks how far the other streams of each released block have been queued, and recycles the
  // blocks whose streams have passed their marks.
  void reclaim(bool wait) {
    for (Block* block : std::exchange(released_, {})) {
      if (std::ranges::any_of(block->other_streams, &Stream::capturing)) {
        released_.push_back(block);
        continue;
      }
      if (block->other_streams.empty())
        recycle(block);
      else
        mark(block);
    }
    std::erase_if(marks_, [&](const std::pair<CUevent, Block*>& mark) {
      const auto [event, block] = mark;
      const CUresult result =
          wait ? CU_TRY(cuEventSynchronize, event) : CU_TRY(cuEventQuery, event);
      if (result != CUDA_SUCCESS) return false;
      CU_TRY(cuEventDestroy, event);
      if (--block->unfinished_events == 0) recycle(block);
      return true;
    });
  }

  void mark(Block* block) {
    for (Stream* stream : std::exchange(block->other_streams, {})) {
      const OnDevice on(stream->device);
      CUevent event;
      CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
      CU(cuEventRecord, event, stream->handle);
      marks_.emplace_back(event, block);
      ++block->unfinished_events;
    }
  }

  std::map<std::tuple<Stream*, uint64_t, bool, bool>, Pool> pools_;
  std::vector<Block*> released_;
  std::vector<std::pair<CUevent, Block*>> marks_;
};

// An allocator, locked for a scope. They are never destroyed: tensors may outlive this library's
// statics.
class Locked {
 public:
  explicit Locked(int device) : allocator_(all()[device]), lock_(allocator_.mutex) {}
  Allocator* operator->() const { return &allocator_; }

 private:
  static Allocator* all() {
    static Allocator* const allocators = new Allocator[kMostDevices];
    return allocators;
  }

  Allocator& allocator_;
  std::lock_guard<std::mutex> lock_;
};

[[noreturn]] void fail_to_allocate(int device, int64_t bytes) {
  ++Locked(device)->statistics.failures;
  size_t free = 0, total = 0;
  CU(cuMemGetInfo, &free, &total);
  const MemoryUse use = memory_statistics(device).all;
  const int64_t used = use.allocated_bytes.current, limit = Locked(device)->limit;
  const std::string message =
      "CUDA out of memory. Tried to allocate " + in_units(bytes) + " on cuda:" + text_of(device) +
      ", which has " + in_units(free) + " free of " + in_units(total) + ". Tensors use " +
      in_units(used) + ", and " + in_units(use.reserved_bytes.current - used) +
      " more is held in gaps between them." +
      (limit == INT64_MAX ? "" : " This process is limited to " + in_units(limit) + ".");
  if (PyObject* const module = PyImport_ImportModule("tcore.cuda")) {
    if (PyObject* const type = PyObject_GetAttrString(module, "OutOfMemoryError")) {
      PyErr_SetString(type, message.c_str());
      Py_DECREF(type);
    }
    Py_DECREF(module);
  }
  ext::fail(TC_PYTHON_ERROR);
}

// Drops the tensors that other processes have finished with, and says whether there were any.
bool collect_shared() {
  PyObject* const module = PyDict_GetItemString(PyImport_GetModuleDict(), "tcuda.sharing");
  if (!module) return false;
  PyObject* const any = PyObject_CallMethod(module, "collect", nullptr);
  if (!any) ext::fail(TC_PYTHON_ERROR);
  Py_DECREF(any);
  return any == Py_True;
}

}  // namespace

Block* allocate_block(int device, int64_t bytes) {
  const OnDevice on(device);
  if (bytes >= int64_t{1} << 60) fail_to_allocate(device, bytes);  // rounding it could overflow
  do {
    if (Block* const block = Locked(device)->allocate(active_stream(), bytes)) return block;
  } while (collect_shared());
  fail_to_allocate(device, bytes);
}

void free_block(Block* block) {
  if (!is_in_bad_fork()) Locked(block->pool->stream->device)->release(block);
}

Block* find_block(int device, const void* address) {
  const Locked allocator(device);
  const auto* const byte = static_cast<const char*>(address);
  auto segment = allocator->segments.upper_bound(byte);
  if (segment == allocator->segments.begin()) return nullptr;
  Block* block = (--segment)->second;
  while (block && byte >= block->address + block->size) block = block->after;
  return block && block->state == Block::State::InUse ? block : nullptr;
}

const char* segment_start(int device, const void* address) {
  const Block* block = find_block(device, address);
  const Locked allocator(device);
  while (block && block->before) block = block->before;
  return block ? block->address : nullptr;
}

void record_stream(Block* block, Stream& stream) {
  const Locked allocator(block->pool->stream->device);
  std::vector<Stream*>& others = block->other_streams;
  if (&stream != block->pool->stream && std::ranges::find(others, &stream) == others.end()) {
    others.push_back(&stream);
  }
}

void empty_cache(int device) {
  if (Locked(device)->segments.empty()) return;
  const OnDevice on(device);
  Locked(device)->trim();
}

uint64_t new_graph_pool() {
  static uint64_t last = 0;
  return ++last;
}

void hold_graph_pool(uint64_t pool, int change) {
  if ((graph_pool_holders[pool] += change) == 0) graph_pool_holders.erase(pool);
}

void set_memory_limit(int device, int64_t bytes) { Locked(device)->limit = bytes; }

void set_caching(bool enabled) { caching = enabled; }

MemoryStatistics memory_statistics(int device) { return Locked(device)->statistics; }

void reset_memory_statistics(int device, bool peaks, bool totals) {
  const Locked allocator(device);
  MemoryStatistics& statistics = allocator->statistics;
  if (totals) statistics.retries = statistics.failures = 0;
  for (MemoryUse* use : {&statistics.all, &statistics.small_pool, &statistics.large_pool}) {
    for (const auto& [name, member] : kGauges) {
      Gauge& gauge = use->*member;
      if (peaks) gauge.peak = gauge.current;
      if (totals) gauge.added = gauge.removed = 0;
    }
  }
}

std::vector<Segment> memory_snapshot(int device) {
  const Locked allocator(device);
  std::vector<Segment> segments;
  for (const auto& [address, first] : allocator->segments) {
    segments.push_back({first->pool->stream, first->pool->graph_pool, first->pool->small, {}});
    for (const Block* block = first; block; block = block->after)
      segments.back().blocks.push_back(*block);
  }
  return segments;
}

}  // namespace tcuda
