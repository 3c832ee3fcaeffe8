// The lazy engine: large pointwise ops wait in chains until something needs a value.
//
// There is one queue for the process, guarded by the GIL. A storage is pending while a chain is to
// fill it. Whatever reads or writes data, on any thread, first finishes the chains in its way.
#pragma once

#include "cpu/pointwise.h"
#include "dispatch/op.h"

namespace tc {

// Smaller results stay in cache anyway, and take little longer to compute than to queue.
constexpr int64_t kLeastQueued = 1 << 15;  // elements

// Whether any thread is lazy or any chain is waiting. It is all that an ordinary call tests.
inline bool queue_is_active = false;

// Of the calling thread.
struct QueueCounts {
  int64_t ops = 0, passes = 0, stored = 0;
  bool differentiable = false;  // whether a chain has joined tensors that require a gradient
};
QueueCounts& queue_counts();

// Turning it off finishes the thread's chains.
void set_lazy(bool on);
void finish_own_chains();

// Queues a call whose new result, if it has one, is still on `meta`. False if it has to run now.
bool enqueue(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work);

bool is_pending(const Storage& storage);

// A read waits for the chain that fills the storage, and a write also for those that read it.
enum class Access { Read, Write };
void finish_chains_on(const Storage& storage, Access access);
inline void finish_pending(const Storage& storage, Access access) {
  if (queue_is_active) [[unlikely]] {
    finish_chains_on(storage, access);
  }
}
void finish_arguments(const Op& op, const TcValue* arguments);

}  // namespace tc
