// The one thread pool, as kernels see it.
#pragma once

#include <cstdint>

namespace tc::cpu {

// The number of threads that share a loop, the caller included.
int num_threads();

// Takes effect at the next loop. Throws std::runtime_error unless `count` is positive.
void set_num_threads(int count);

using ChunkFunction = void (*)(const void* context, int64_t begin, int64_t end);

// parallel_for without the template.
void run_chunks(int64_t count, int64_t grain, ChunkFunction function, const void* context);

// Calls body(begin, end) on [0, grain), [grain, 2 * grain), ... up to `count`, in any order and on
// any threads. The chunks are the same with any number of threads, so a reduction that keeps one
// partial result per chunk (number begin / grain) always gives the same bits. A chunk should be
// worth a few microseconds or more; a grain below 1 counts as 1.
//
// A nested loop, or one started while another thread has the pool, runs its chunks on the calling
// thread. The first exception from a chunk is rethrown here, and later chunks may be skipped.
template <class Body>
inline void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count <= 0) return;
  if (count <= grain || count == 1) return body(int64_t{0}, count);
  run_chunks(
      count, grain,
      [](const void* context, int64_t begin, int64_t end) {
        (*static_cast<const Body*>(context))(begin, end);
      },
      &body);
}

}  // namespace tc::cpu
