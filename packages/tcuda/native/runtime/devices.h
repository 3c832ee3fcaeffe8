// GPUs and their streams, and which of them each thread is using.
#pragma once

#include "runtime/driver.h"

namespace tcuda {

constexpr int kMostDevices = 64;

// Streams are never destroyed, so a pointer to one is always good.
struct Stream {
  CUstream handle;
  int device;
  uint64_t capture_pool = 0;  // while a graph is captured: the pool that its memory comes from
  uint64_t capture = 0;       // and the driver's number for that capture
  bool capturing() const { return capture_pool != 0; }
};

struct Gpu {
  CUdevice device;
  CUcontext context;
  int architecture;  // 90 for compute capability 9.0
  int processors;
  int most_shared_bytes;  // for one block
  Stream default_stream;
};

// Raises if there is no driver, or too old a one. It does not start it.
void require_driver();
// Starts the driver if need be. Raises if there is none, or in a child forked after that.
int device_count();
bool is_started();
bool is_in_bad_fork();
Gpu& gpu(int index);

int& selected_device();  // the one that "cuda" means in this thread
Stream*& current_stream(int index);
Stream* new_stream(int index, int priority);
Stream* stream_of(int index, CUstream handle);  // which may be another library's

// Makes a GPU's context, and this thread's stream on it, the active ones for a scope.
class OnDevice {
 public:
  explicit OnDevice(int index);
  OnDevice(const OnDevice&) = delete;
  ~OnDevice();

 private:
  Stream* before_;
};
// Where launches and copies go. Only valid inside an OnDevice.
Stream& active_stream();
// The active GPU, or outside any OnDevice the selected one.
int working_device();
inline Gpu& active_gpu() { return gpu(active_stream().device); }

// Work queued on `waiting` from now on starts after all that is queued on `other`.
void wait_for(Stream& waiting, Stream& other);
void wait_for(Stream& waiting, CUevent event);
// These block without the GIL, and then raise any fault that a kernel has reported.
void synchronize(Stream& stream);
void synchronize_device(int index);
// What a wait for a stream does besides: 0 nothing, 1 warn, 2 raise.
int& sync_debug_mode();

// Releases the GIL for its lifetime.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() noexcept(false) { PyEval_RestoreThread(state_); }  // which may end a daemon thread

 private:
  PyThreadState* state_;
};

}  // namespace tcuda
