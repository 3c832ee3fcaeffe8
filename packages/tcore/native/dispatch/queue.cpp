#include "dispatch/queue.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "cpu/pointwise_loop.h"
#include "dispatch/chain.h"
#include "dispatch/dispatcher.h"
#include "dispatch/offload.h"
#include "tensor/geometry.h"

namespace tc {
namespace {

constexpr int64_t kMostSteps = 24;  // in a chain
constexpr int64_t kMostChains = 8;  // of a thread
constexpr int64_t kMostKept = 4;    // times a result's bytes, in inputs that only the chain holds
constexpr int64_t kMostRank = 8;    // which a device's kernel can step through
// A larger result is allocated at once, so that an absurd size fails at its own line.
constexpr int64_t kMostBytes = int64_t{1} << 33;

using Thread = const void*;
Thread this_thread() { return &thread_state; }

struct Entry {
  Chain chain;
  Thread owner;
  Thread runner = nullptr;  // set while it runs, which lets go of the GIL
};

// Oldest first. No chain reads what another fills, so they may run in any order.
auto& entries = *new std::vector<std::unique_ptr<Entry>>;
int32_t lazy_threads = 0;
constinit thread_local QueueCounts counts;

void update_activity() { queue_is_active = lazy_threads || !entries.empty(); }

// The other threads are gone in a child. A chain that one was running can start again, because it
// writes nothing that it reads.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  for (const auto& entry : entries) {
    if (entry->runner != this_thread()) entry->runner = nullptr;
  }
  lazy_threads = thread_state.lazy;
  update_activity();
});

void remove(const Entry* entry) {
  entries.erase(std::ranges::find(entries, entry, &std::unique_ptr<Entry>::get));
  update_activity();
}

// A chain that this thread is running is in nobody's way here: its kernel reaches for its data.
template <class Test>
Entry* find(Test&& test) {
  for (const auto& entry : entries) {
    if (entry->runner != this_thread() && test(*entry)) return entry.get();
  }
  return nullptr;
}

Entry* filling(const Storage& storage) {
  return find([&](const Entry& entry) { return entry.chain.result_on(storage); });
}

// Runs a chain, or gives way to the thread that is running it. The queue may change meanwhile.
// A chain that fails, as for want of memory, stays queued: its results are never read unwritten.
void advance(Entry* entry) {
  if (entry->runner) {
    void* const token = host.unlock();
    usleep(20);
    return host.lock(token);
  }
  {
    const Scoped running(entry->runner, this_thread());
    const int64_t stored = entry->chain.run();
    counts.passes += stored > 0;
    counts.stored += stored;
  }
  remove(entry);
}

// Vector kernels, comparisons and logic cannot fail on their values. Other kernels may, as a
// division of integers does, unless they are known not to.
bool cannot_fail(const Op& op, const PointwisePlan& plan, const cpu::PointwiseWork& work) {
  static constexpr std::string_view kSafe[] = {
      "abs",       "add",       "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "clamp",
      "clamp_max", "clamp_min", "masked_fill", "maximum",     "minimum",    "mul",         "neg",
      "relu",      "rsub",      "sign",        "sub",         "where"};
  return work.vectorised || plan.compute == Dtype::Bool ||
         plan.op.result == PointwiseOp::Result::Bool ||
         std::ranges::count(kSafe, std::string_view(op.plain->name));
}

// Memory that cannot move is shared outside tcore, where it may be written unseen.
bool reads_shared_memory(const PointwisePlan& plan) {
  for (int i = 0; i < plan.op.operand_count; ++i) {
    if (plan.tensor(i) && !plan.tensor(i)->storage()->resizable()) return true;
  }
  return false;
}

bool is_plain(Dtype dtype) { return !is_complex(dtype) && !is_limited(dtype); }

bool can_wait(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work) {
  const Tensor& result = plan.result();
  if (result.numel() < kLeastQueued || result.storage()->bytes() > kMostBytes ||
      result.rank() > kMostRank || !cannot_fail(call.op, plan, work) || !is_plain(plan.common)) {
    return false;
  }
  for (uint32_t i = 0; i < call.op.argument_count; ++i) {
    if (call.arguments[i].tag == TC_COMPLEX) return false;
  }
  for (int i = 0; i < plan.op.operand_count; ++i) {
    const Tensor* const operand = plan.tensor(i);
    if (operand && (!is_plain(operand->dtype()) || cpu::needs_rounding(plan, *operand))) {
      return false;
    }
  }
  return !reads_shared_memory(plan);
}

// As the plan's own walk, but without addresses, which pending tensors lack.
bool has_awkward_operand(const PointwisePlan& plan) {
  if (plan.flat) return false;
  const Tensor& result = plan.result();
  Walk walk(result.shape());
  walk.add(nullptr, result.strides(), result.itemsize());
  for (int i = 0; i < plan.op.operand_count; ++i) {
    const Tensor& operand = plan.tensor(i) ? *plan.tensor(i) : result;
    walk.add(nullptr, broadcast_strides(operand, result.shape()), operand.itemsize());
  }
  return cpu::awkward_operands(plan, walk.in_memory_order().merge());
}

// Whether a call can take the tensor's elements from the chain that fills it, one for one.
bool can_join(const Entry& entry, const Tensor& tensor, const Setting& setting) {
  const Tensor& filled = *entry.chain.result_on(*tensor.storage());
  return !entry.runner && entry.owner == this_thread() && entry.chain.setting() == setting &&
         tensor.dtype() == filled.dtype() && tensor.numel() == filled.numel() &&
         entry.chain.bytes_kept_alive() <=
             kMostKept * std::max(filled.storage()->bytes(), 4 * filled.numel());
}

using Sources = SmallVector<Entry*, PointwiseOp::kMostOperands>;

// Gathers the chains that the call would join. Returns one that has to run first, or null.
Entry* find_sources(const PointwisePlan& plan, const Setting& setting, Sources& sources) {
  sources.clear();
  int64_t steps = 1;
  for (int i = 0; i < plan.op.operand_count; ++i) {
    const Tensor* const operand = plan.tensor(i);
    Entry* const entry = operand ? filling(*operand->storage()) : nullptr;
    if (!entry) continue;
    if (!plan.is_flat(i) || !can_join(*entry, *operand, setting)) return entry;
    if (std::ranges::count(sources, entry)) continue;
    sources.push_back(entry);
    if ((steps += entry->chain.size()) > kMostSteps) {
      return *std::ranges::max_element(sources, {}, [](Entry* e) { return e->chain.size(); });
    }
  }
  const auto is_own = [](const Entry& entry) { return entry.owner == this_thread(); };
  const int64_t own = std::ranges::count_if(entries, [&](const auto& e) { return is_own(*e); });
  return sources.empty() && own >= kMostChains ? find(is_own) : nullptr;
}

}  // namespace

QueueCounts& queue_counts() { return counts; }

void set_lazy(bool on) {
  const bool before = std::exchange(thread_state.lazy, on);
  lazy_threads += on - before;
  update_activity();
  if (before && !on) finish_own_chains();
}

void finish_own_chains() {
  while (Entry* const entry = find([](const Entry& e) { return e.owner == this_thread(); })) {
    advance(entry);
  }
}

bool enqueue(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work) {
  if (!can_wait(call, plan, work)) return false;
  // Only a value that is itself pending is replaced in the queue; other memory is written now.
  const Storage* const target = call.into ? call.into->storage() : nullptr;
  if (target && (!filling(*target) || !call.into->is_dense())) return false;
  if (call.device.is_cpu() && has_awkward_operand(plan)) return false;

  const Setting setting = Setting::current(call.device);
  Sources sources;
  while (Entry* const obstacle = find_sources(plan, setting, sources)) advance(obstacle);
  // Other threads may have run meanwhile.
  if (reads_shared_memory(plan)) return false;
  if (target && !std::ranges::count(sources, filling(*target))) return false;

  if (sources.empty()) {
    sources.push_back(entries.emplace_back(new Entry{Chain(setting), this_thread()}).get());
  } else {
    for_each_tensor(call.arguments, call.op.tensor_arguments, [](const Tensor& tensor) {
      counts.differentiable |= thread_state.grad_enabled && tensor.requires_grad();
    });
  }
  Chain& chain = sources[0]->chain;
  for (Entry* const other : Span<Entry*>(sources).from(1)) {
    chain.absorb(other->chain);
    remove(other);
  }
  if (!target) {
    plan.fresh->set_storage(promised_storage(plan.fresh.storage()->bytes(), call.device));
  }
  chain.append(call, plan, work);
  ++counts.ops;
  return true;
}

bool is_pending(const Storage& storage) { return filling(storage); }

void finish_chains_on(const Storage& storage, Access access) {
  // A kernel that asks for its arguments' addresses writes only those that the dispatcher cleared.
  if (in_backend) access = Access::Read;
  const auto in_the_way = [&](const Entry& entry) {
    return entry.chain.result_on(storage) ||
           (access == Access::Write && entry.chain.reads(storage));
  };
  while (Entry* const entry = find(in_the_way)) advance(entry);
}

void finish_arguments(const Op& op, const TcValue* arguments) {
  for (uint32_t mask = op.tensor_arguments; mask && !entries.empty(); mask &= mask - 1) {
    const int i = __builtin_ctz(mask);
    // Running statistics are written without being marked so, to keep their versions.
    const bool written =
        op.written >> i & 1 || std::string_view(op.arguments[i].name).starts_with("running_");
    for_each_tensor(arguments[i], [&](const Tensor& tensor) {
      finish_chains_on(*tensor.storage(), written ? Access::Write : Access::Read);
    });
  }
}

}  // namespace tc
