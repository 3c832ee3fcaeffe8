#include "tensor/platform.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

#if defined(__linux__)
#include <sched.h>
#endif

namespace tc {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

size_t mapped_size(size_t bytes) {
  static const size_t page = sysconf(_SC_PAGESIZE);
  return round_up(std::max<size_t>(bytes, 1), page);
}

#if defined(__linux__)

// Reads up to two integers from the start of a file, leaving alone those that are not there.
void read_integers(const std::string& path, long* first, long* second = nullptr) {
  FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return;
  long values[2];
  const int found = std::fscanf(file, "%ld %ld", &values[0], &values[1]);
  if (found > 0) *first = values[0];
  if (found > 1 && second != nullptr) *second = values[1];
  std::fclose(file);
}

// The tightest quota, in whole cores, of a control group and its ancestors.
long group_quota(std::string group, bool unified) {
  long cores = LONG_MAX;
  for (;; group.erase(group.rfind('/'))) {
    long quota = -1, period = -1;
    if (unified) {
      read_integers("/sys/fs/cgroup" + group + "/cpu.max", &quota, &period);
    } else {
      read_integers("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us", &quota);
      read_integers("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us", &period);
    }
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
    if (group.find('/') == std::string::npos) return cores;
  }
}

// Each line of /proc/self/cgroup is "id:controllers:path", with no controllers in version 2.
long cgroup_quota() {
  long cores = LONG_MAX;
  FILE* file = std::fopen("/proc/self/cgroup", "re");
  if (file == nullptr) return cores;
  char line[4096];
  while (std::fgets(line, sizeof line, file)) {
    line[std::strcspn(line, "\n")] = '\0';
    const char* controllers = std::strchr(line, ':');
    const char* path = controllers ? std::strchr(controllers + 1, ':') : nullptr;
    if (path == nullptr) continue;
    const bool unified = path == controllers + 1;
    const std::string list = ',' + std::string(controllers + 1, path) + ',';
    if (unified || list.find(",cpu,") != std::string::npos) {
      cores = std::min(cores, group_quota(path + 1, unified));
    }
  }
  std::fclose(file);
  return cores;
}

#endif

}  // namespace

int usable_cores() {
  long cores = sysconf(_SC_NPROCESSORS_ONLN);
#if defined(__linux__)
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) cores = CPU_COUNT(&mask);
  cores = std::min(cores, cgroup_quota());
#endif
  return static_cast<int>(std::max(cores, 1L));
}

size_t level2_cache_bytes() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (bytes > 0) return bytes;
#endif
  return size_t{512} << 10;
}

void* map_pages(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t size = mapped_size(bytes);
  const size_t slack = size >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;

  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t head = round_up(address, kHugePage) - address;
  char* block = static_cast<char*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(block + size, slack - head);
#if defined(MADV_HUGEPAGE)
  madvise(block, size, MADV_HUGEPAGE);
#endif
  return block;
}

void unmap_pages(void* block, size_t bytes) {
  if (block != nullptr) munmap(block, mapped_size(bytes));
}

}  // namespace tc
