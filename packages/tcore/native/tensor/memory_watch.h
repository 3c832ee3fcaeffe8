// How the profiler hears of the memory that storages take and free.
#pragma once

#include "tensor/storage.h"

namespace tc {

// Null unless some thread wants to know. It is called on any thread, with or without the GIL.
inline void (*memory_watch)(const Storage& storage, int64_t bytes);

// The storage now holds that many bytes of its own.
inline void note_memory(const Storage& storage, int64_t bytes) {
  if (const auto watch = __atomic_load_n(&memory_watch, __ATOMIC_RELAXED)) [[unlikely]] {
    watch(storage, bytes);
  }
}

}  // namespace tc
