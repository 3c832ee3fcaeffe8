// Runs the threads of a kernel as fibers, which switch only at barriers and warp exchanges.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>

#include "driver.h"

namespace simulator {
namespace {

constexpr int kMostThreads = 1024, kWarp = 32;
constexpr size_t kStackBytes = 256 << 10, kMostShared = 160 << 10;

struct Fiber {
  enum State { kReady, kAtBarrier, kExchanging, kDone } state;
  SimulatedIndex index;
  unsigned mask;
  unsigned long given, taken[kWarp];
  bool started;
  jmp_buf context;
};

Fiber fibers[kMostThreads];
Fiber* running;
jmp_buf scheduler;
sigjmp_buf on_fault;
SimulatedMachine machine;
const SimulatedKernel* kernel;
void** arguments;
int thread_count, barrier_votes;

void yield(Fiber::State state) {
  running->state = state;
  if (!_setjmp(running->context)) _longjmp(scheduler, 1);
}

void fiber_main() {
  for (;; yield(Fiber::kDone)) kernel->run(arguments);
}

// makecontext gives a fiber its stack. Later switches use jumps, which make no system call.
[[gnu::noinline]] void resume(Fiber& fiber) {
  running = &fiber;
  machine.thread = fiber.index;
  if (_setjmp(scheduler)) return;
  if (fiber.started) _longjmp(fiber.context, 1);
  fiber.started = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  context.uc_stack.ss_size = kStackBytes;
  makecontext(&context, fiber_main, 0);
  setcontext(&context);
}

// Lets go the lanes whose whole mask has arrived. Lanes that have ended are not waited for, and
// their values are garbage.
bool release_exchanges(int first) {
  Fiber* const warp = fibers + first;
  const int lanes = std::min(kWarp, thread_count - first);
  bool released = false;
  for (int lane = 0; lane < lanes; ++lane) {
    if (warp[lane].state != Fiber::kExchanging) continue;
    const unsigned mask = warp[lane].mask;
    unsigned arrived = 0, awaited = 0;
    unsigned long values[kWarp];
    std::memset(values, 0xff, sizeof values);
    for (int other = 0; other < lanes; ++other) {
      if (!(mask >> other & 1) || warp[other].state == Fiber::kDone) continue;
      awaited |= 1u << other;
      arrived |= unsigned(warp[other].state == Fiber::kExchanging && warp[other].mask == mask)
                 << other;
      values[other] = warp[other].given;
    }
    if (arrived != awaited || !(mask >> lane & 1)) continue;
    for (int other = 0; other < lanes; ++other) {
      if (!(arrived >> other & 1)) continue;
      std::memcpy(warp[other].taken, values, sizeof values);
      warp[other].state = Fiber::kReady;
    }
    released = true;
  }
  return released;
}

// Each warp runs to the barrier before the next starts. The order alternates between blocks, so
// that a missing barrier shows whichever thread should have come first.
bool run_block(bool backwards) {
  const int warps = (thread_count + kWarp - 1) / kWarp;
  for (int i = 0; i < thread_count; ++i) fibers[i].state = Fiber::kReady;
  while (true) {
    for (int w = 0; w < warps; ++w) {
      const int first = (backwards ? warps - 1 - w : w) * kWarp;
      do {
        for (int lane = 0; lane < kWarp; ++lane) {
          const int i = first + (backwards ? kWarp - 1 - lane : lane);
          if (i < thread_count && fibers[i].state == Fiber::kReady) resume(fibers[i]);
        }
      } while (release_exchanges(first));
    }
    int waiting = 0;
    barrier_votes = 0;
    for (int i = 0; i < thread_count; ++i) {
      if (fibers[i].state == Fiber::kExchanging) return false;
      if (fibers[i].state == Fiber::kDone) continue;
      ++waiting;
      barrier_votes += fibers[i].given != 0;
      fibers[i].state = Fiber::kReady;
    }
    if (waiting == 0) return true;
  }
}

// It ends at a guard page.
char* shared_memory(size_t bytes) {
  static char* const end = [] {
    char* const pages = static_cast<char*>(
        mmap(nullptr, 2 * kMostShared, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages, kMostShared, PROT_READ | PROT_WRITE);
    return pages + kMostShared;
  }();
  return end - (bytes + 15) / 16 * 16;
}

bool run_grid(const Launch& launch) {
  static bool backwards = false;
  const auto [x, y, z] = launch.block;
  thread_count = x * y * z;
  for (int i = 0; i < thread_count; ++i) fibers[i].index = {i % x, i / x % y, i / x / y};
  for (uint64_t b = 0; b < uint64_t{launch.grid.x} * launch.grid.y * launch.grid.z; ++b) {
    machine.block = {unsigned(b % launch.grid.x), unsigned(b / launch.grid.x % launch.grid.y),
                     unsigned(b / launch.grid.x / launch.grid.y)};
    std::memset(machine.shared_memory, 0xff, launch.shared_bytes);
    if (!run_block(backwards = !backwards)) return false;
  }
  return true;
}

}  // namespace

void run(const Launch& launch) {
  std::vector<void*> pointers;
  for (const std::vector<char>& bytes : launch.arguments)
    pointers.push_back(const_cast<char*>(bytes.data()));
  kernel = launch.kernel;
  arguments = pointers.data();
  machine = {{},
             {},
             launch.block,
             launch.grid,
             shared_memory(launch.shared_bytes),
             [](int predicate) {
               running->given = predicate;
               yield(Fiber::kAtBarrier);
               return barrier_votes;
             },
             [](unsigned mask, unsigned long value) -> const unsigned long* {
               running->mask = mask;
               running->given = value;
               yield(Fiber::kExchanging);
               return running->taken;
             }};
  *kernel->machine = &machine;

  // Kernels are built to trap on a misaligned address, which a GPU refuses too.
  constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP};
  struct sigaction handler = {}, before[std::size(kSignals)];
  handler.sa_handler = [](int) { siglongjmp(on_fault, 1); };
  for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &handler, &before[i]);
  if (sigsetjmp(on_fault, 1)) {
    failure = CUDA_ERROR_ILLEGAL_ADDRESS;
  } else if (!run_grid(launch)) {
    failure = CUDA_ERROR_LAUNCH_FAILED;
  }
  for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &before[i], nullptr);
}

}  // namespace simulator
