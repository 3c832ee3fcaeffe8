/* Preloaded by memory.py to find the peak of one thread's anonymous memory, within 1% and 8 KiB.

   The kernel's own peak (VmHWM) comes from a count that lags by some hundred KiB. Memory only
   shrinks in the calls below, so the peak is the largest size seen on entering one of them. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void __libc_free(void* block);
void* __libc_realloc(void* block, size_t size);

static int is_watching;
static long faults_seen, first_kib, last_kib, peak_kib;

static long anonymous_kib(void) {
  static const char kField[] = "\nAnonymous:";
  static char text[4096];
  const int file = open("/proc/self/smaps_rollup", O_RDONLY);
  const ssize_t length = read(file, text, sizeof text - 1);
  if (length <= 0) abort();
  close(file);
  text[length] = 0;
  return atol(strstr(text, kField) + strlen(kField));
}

static void look(void) {
  if (!is_watching) return;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  /* Reading the size is slow. A fault adds at most a page, which bounds it without reading. */
  const long most_kib = last_kib + (usage.ru_minflt - faults_seen) * (getpagesize() / 1024);
  if (most_kib <= peak_kib + 8 + (peak_kib - first_kib) / 100) return;
  faults_seen = usage.ru_minflt;
  last_kib = anonymous_kib();
  if (last_kib > peak_kib) peak_kib = last_kib;
}

void start_watching(void) {
  peak_kib = last_kib = first_kib = anonymous_kib();
  is_watching = 1;
}

/* Returns how far the peak lay above the start, in KiB. */
int stop_watching(void) {
  look();
  is_watching = 0;
  return peak_kib - first_kib;
}

void free(void* block) {
  if (block) look();
  __libc_free(block);
}

void* realloc(void* block, size_t size) {
  look();
  return __libc_realloc(block, size);
}

int munmap(void* start, size_t size) {
  look();
  return syscall(SYS_munmap, start, size);
}

int madvise(void* start, size_t size, int advice) {
  look();
  return syscall(SYS_madvise, start, size, advice);
}
