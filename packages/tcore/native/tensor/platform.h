// What tcore asks of the operating system. Linux-only calls are all in platform.cpp.
#pragma once

#include <cstddef>

namespace tc {

// The cores that this process can keep busy, given its affinity mask and cgroup quota; at least 1.
int usable_cores();

// The size of one core's level 2 cache, or 512 KB where the system does not say.
size_t level2_cache_bytes();

// Zeroed, page-aligned memory, or null. From 2 MB up it is aligned for huge pages and asks for
// them.
void* map_pages(size_t bytes);

// Returns a block from map_pages; `bytes` is the size that was asked for.
void unmap_pages(void* block, size_t bytes);

}  // namespace tc
