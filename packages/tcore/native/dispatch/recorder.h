// The profiler's mode: a thread's record of when each op, and each labelled span, began and ended.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "dispatch/op.h"

namespace tc {

// How many threads are recording. It is all that an ordinary call tests.
inline int32_t recorder_count = 0;

class Recorder {
 public:
  // What Python adds to the record. Each returns a number that Python knows it by.
  struct Probes {
    std::function<int64_t()> stack;                 // notes the caller's frames
    std::function<int64_t(int index)> device_mark;  // marks a GPU's current stream
  };
  struct Event {
    const Op* op;                      // null for a label
    int64_t label;                     // its place in `labels`
    int64_t start = 0, end = -1;       // in nanoseconds of the monotonic clock
    int64_t inputs = -1, result = -1;  // places in `shapes`
    int64_t stack = -1;
    int64_t bytes[2] = {};  // taken, less freed, on the CPU and on GPUs, outside its children
    bool reads_gpu = false, waits = false;
  };
  struct Kernel {
    int64_t event, first_mark, last_mark;
    Device device;
  };
  struct MemoryChange {
    int64_t time, event, bytes;
    Device device;
  };
  // In `shapes`, a tensor is its rank and then its sizes, and a list is this, its length and its
  // tensors. Anything else has the rank zero.
  static constexpr int64_t kList = -1;

  Recorder(bool with_shapes, bool with_memory, Probes probes)
      : with_shapes_(with_shapes), with_memory_(with_memory), probes_(std::move(probes)) {}

  // Both on the thread that is recorded. Stopping ends the events that are open.
  static void start(std::shared_ptr<Recorder> recorder);
  void stop();

  // These return the event's number. Events need not end in order.
  int64_t begin(const Op& op, const TcValue* arguments);
  int64_t begin(std::string label);
  void note_result(int64_t event, const TcValue& result);
  void end(int64_t event);
  void time_kernel(Device device, const std::function<void()>& launch);

  std::vector<Event> events;
  std::vector<std::string> labels;
  std::vector<int64_t> shapes;
  std::vector<Kernel> kernels;
  std::vector<MemoryChange> memory;

 private:
  static void watch_memory(const Storage& storage, int64_t bytes);
  int64_t open(Event event);
  void add_shape(const TcValue& value);

  bool with_shapes_, with_memory_, in_kernel_ = false;
  Probes probes_;
  std::vector<int64_t> open_;
  std::unordered_map<const Storage*, int64_t> held_;  // the bytes that each took while recorded
};

const std::shared_ptr<Recorder>& thread_recorder();
inline Recorder* current_recorder() { return recorder_count ? thread_recorder().get() : nullptr; }

// An event for the length of a scope, if the thread is recording.
class Timed {
 public:
  Timed(const Op& op, const TcValue* arguments) {
    if (current_recorder()) [[unlikely]] {
      event_ = (recorder_ = thread_recorder())->begin(op, arguments);
    }
  }
  template <class MakeLabel>
  explicit Timed(MakeLabel&& make_label) {
    if (current_recorder()) event_ = (recorder_ = thread_recorder())->begin(make_label());
  }
  Timed(const Timed&) = delete;
  ~Timed() {
    if (recorder_) recorder_->end(event_);
  }

  void gave(const TcValue& result) const {
    if (recorder_) recorder_->note_result(event_, result);
  }

 private:
  std::shared_ptr<Recorder> recorder_;  // Python may stop and drop it inside the scope
  int64_t event_ = 0;
};

}  // namespace tc
