/* Prints the float32 operations a second that one core reaches on independent multiply-adds. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { kLanes = 16, kChains = 24 };
#elif defined(__AVX__)
enum { kLanes = 8, kChains = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kChains = 24 };
#else
enum { kLanes = 4, kChains = 12 };
#endif
enum { kSteps = 5000000, kRounds = 20 };

typedef float Vector __attribute__((vector_size(4 * kLanes)));

volatile float opaque = 0.5f;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double rate(void) {
  const Vector factor = (Vector){0} + opaque, term = (Vector){0} + opaque;
  Vector sums[kChains];
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) sums[i] = (Vector){0} + opaque;
  const double start = now();
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (int i = 0; i < kChains; ++i) sums[i] = sums[i] * factor + term;
  }
  Vector total = {0};
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) total += sums[i];
  for (int lane = 0; lane < kLanes; ++lane) opaque += 0 * total[lane];
  return 2.0 * kLanes * kChains * kSteps / (now() - start);
}

int main(void) {
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double found = rate();
    if (found > best) best = found;
  }
  printf("%g\n", best);
}
