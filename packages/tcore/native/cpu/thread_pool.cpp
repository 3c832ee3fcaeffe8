#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "cpu/denormals.h"
#include "cpu/parallel.h"
#include "tensor/platform.h"

namespace tc::cpu {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxThreads = 1024;

// Waking a thread costs tens of microseconds, so a worker stays up across the Python code between
// two kernels. After the first moments it offers its core to any other thread that wants it.
constexpr auto kBusyTime = 20us;
constexpr auto kAwakeTime = 3ms;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Whether `ready` came true within kAwakeTime.
template <class Ready>
bool spin_until(const Ready& ready) {
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      relax();
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > kAwakeTime) return false;
    if (waited > kBusyTime) std::this_thread::yield();
  }
}

struct Loop {
  int64_t count, grain;
  ChunkFunction function;
  const void* context;

  int64_t chunks() const { return (count - 1) / grain + 1; }
  void run(int64_t chunk) const {
    const int64_t begin = chunk * grain;
    function(context, begin, begin + std::min(grain, count - begin));
  }
};

// Thread t starts on the t-th run of chunks, so that from one kernel to the next it meets the data
// that is already in its cache, and then takes what is left of the others'. The caller waits only
// for workers that have entered the loop, never for one that is still waking up.
class Pool {
 public:
  explicit Pool(int threads) : shares_(threads) {
    workers_.reserve(threads - 1);
    // Workers inherit this mask, which leaves signals to the interpreter's own threads.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    try {
      for (int t = 1; t < threads; ++t) workers_.emplace_back([this, t] { serve(t); });
    } catch (const std::exception&) {
      // The system allows no more threads. Those that exist take over the other shares.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  ~Pool() {
    stopping_ = true;
    announce(kEpoch);
    for (std::thread& worker : workers_) worker.join();
  }

  int size() const { return static_cast<int>(shares_.size()); }

  void run(const Loop& loop) {
    loop_ = loop;
    flushes_ = flushes_denormals();
    const int64_t each = loop.chunks() / size(), extra = loop.chunks() % size();
    int64_t next = 0;
    for (int t = 0; t < size(); ++t) {
      shares_[t].next.store(next, std::memory_order_relaxed);
      shares_[t].end = next += each + (t < extra);
    }
    announce(kEpoch + kOpen);
    work(0);
    state_.fetch_sub(kOpen);
    while (!spin_until([&] { return state_.load() % kOpen == 0; })) {
      std::this_thread::sleep_for(50us);
    }
    if (failed_) {
      failed_ = false;
      std::exception_ptr error;
      std::swap(error, error_);
      std::rethrow_exception(error);
    }
  }

 private:
  // state_ = loops started * kEpoch + (whether workers may enter) * kOpen + workers inside.
  static constexpr uint64_t kOpen = 1 << 16, kEpoch = 1 << 17;

  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void announce(uint64_t change) {
    state_.fetch_add(change);
    if (sleepers_.load() > 0) {
      mutex_.lock();  // A worker that has seen the old state is waiting once this is granted.
      mutex_.unlock();
      wake_.notify_all();
    }
  }

  void work(int thread) noexcept {
    try {
      for (int i = 0; i < size(); ++i) {
        Share& share = shares_[(thread + i) % size()];
        while (share.next.load(std::memory_order_relaxed) < share.end && !failed_) {
          const int64_t chunk = share.next.fetch_add(1, std::memory_order_relaxed);
          if (chunk < share.end) loop_.run(chunk);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void serve(int thread) {
    uint64_t seen = 0;
    const auto announced = [&] { return state_.load() / kEpoch != seen || stopping_; };
    while (!stopping_) {
      if (!spin_until(announced)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, announced);
        --sleepers_;
      }
      const uint64_t state = state_.fetch_add(1);
      seen = state / kEpoch;
      if (state & kOpen) {
        set_flush_denormals(flushes_);
        work(thread);
      }
      state_.fetch_sub(1);
    }
  }

  alignas(64) std::atomic<uint64_t> state_{0};
  alignas(64) Loop loop_{};
  bool flushes_ = false;  // the caller's mode, so that every thread gives the same bits
  std::vector<Share> shares_;
  std::atomic<bool> failed_{false}, stopping_{false};
  std::atomic<int> sleepers_{0};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

std::atomic<int> thread_count{0};  // 0 until first asked for.
std::atomic<bool> pool_taken{false};

// Belongs to the thread that set pool_taken. It is not destroyed at exit, when a daemon thread may
// still be inside a loop.
Pool* pool = nullptr;

// A forked child has none of the workers, so it abandons the pool and starts another on demand.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  pool = nullptr;
  pool_taken = false;
});

int default_thread_count() {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const long requested = text ? std::strtol(text, nullptr, 10) : 0;
  const int cores = usable_cores();
  return std::min<long>(requested > 0 ? std::min<long>(requested, cores) : cores, kMaxThreads);
}

}  // namespace

int num_threads() {
  int count = thread_count.load(std::memory_order_relaxed);
  if (count == 0) thread_count = count = default_thread_count();
  return count;
}

void set_num_threads(int count) {
  if (count < 1) {
    throw std::runtime_error("set_num_threads: got " + std::to_string(count) +
                             ", but the number of threads must be positive");
  }
  thread_count = std::min(count, kMaxThreads);
}

void run_chunks(int64_t count, int64_t grain, ChunkFunction function, const void* context) {
  if (count <= 0) return;
  const Loop loop{count, std::max<int64_t>(grain, 1), function, context};
  const int threads = num_threads();
  if (threads == 1 || pool_taken.load(std::memory_order_relaxed) || pool_taken.exchange(true)) {
    for (int64_t chunk = 0, chunks = loop.chunks(); chunk < chunks; ++chunk) loop.run(chunk);
    return;
  }
  struct Release {
    ~Release() { pool_taken.store(false, std::memory_order_release); }
  } release;
  if (pool == nullptr || pool->size() != threads) {
    delete pool;
    pool = nullptr;
    pool = new Pool(threads);
  }
  pool->run(loop);
}

}  // namespace tc::cpu
