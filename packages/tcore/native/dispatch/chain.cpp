#include "dispatch/chain.h"

#include <algorithm>
#include <string>

#include "cpu/chain.h"
#include "cpu/denormals.h"
#include "dispatch/offload.h"
#include "dispatch/recorder.h"
#include "tcore/chain.h"
#include "tensor/backend.h"

namespace tc {
namespace {

// Puts the thread in the setting of a chain, which another thread or stream may have queued.
class InSetting {
 public:
  explicit InSetting(const Setting& wanted) : before_(Setting::current(wanted.device)) {
    if (wanted.stream != before_.stream) {
      check_status(backend_of(wanted.device).follow_stream(wanted.stream));
      moved_ = true;
    }
    cpu::set_flush_denormals(wanted.flushes_denormals);
  }
  InSetting(const InSetting&) = delete;
  ~InSetting() {
    cpu::set_flush_denormals(before_.flushes_denormals);
    if (moved_) backend_of(before_.device).follow_stream(before_.stream);
  }

 private:
  Setting before_;
  bool moved_ = false;
};

struct WithoutGil {
  ~WithoutGil() { host.lock(token); }
  void* token = host.unlock();
};

bool shows_same_elements(const Tensor& a, const Tensor& b) {
  return a.storage() == b.storage() && a.dtype() == b.dtype() && a.offset() == b.offset() &&
         a.shape() == b.shape() && a.strides() == b.strides();
}

}  // namespace

Setting Setting::current(Device device) {
  return {device, device.is_cpu() ? nullptr : backend_of(device).current_stream(device.index),
          cpu::flushes_denormals()};
}

Chain::Step::Step(const Call& call, const PointwisePlan& given, const cpu::PointwiseWork& work)
    : op(*call.op.plain), plan(given), work(work) {
  std::copy_n(call.arguments, op.argument_count, arguments);
  if (plan.choice >= 0) arguments[plan.op.choice] = string_value(plan.op.choices[plan.choice]);
  plan.arguments = arguments;
  plan.fresh = given.result().alias();
  plan.into = nullptr;
  plan.aliased = 0;
}

const Tensor* Chain::result_on(const Storage& storage) const {
  for (const auto& step : steps_) {
    if (step->plan.fresh.storage() == &storage) return &step->plan.fresh;
  }
  return nullptr;
}

bool Chain::reads(const Storage& storage) const {
  return std::ranges::any_of(inputs_, [&](const Tensor& t) { return t.storage() == &storage; });
}

int64_t Chain::bytes_kept_alive() const {
  int64_t bytes = 0;
  for (const Tensor& input : inputs_) {
    const int64_t own = std::ranges::count(inputs_, input.storage(), &Tensor::storage);
    if (input.storage()->references() == own) bytes += input.storage()->bytes() / own;
  }
  return bytes;
}

const Tensor& Chain::input_for(const Tensor& operand) {
  if (const Tensor* const result = result_on(*operand.storage())) return *result;
  for (const Tensor& input : inputs_) {
    if (shows_same_elements(input, operand)) return input;
  }
  return inputs_.emplace_back(operand.alias());
}

void Chain::append(const Call& call, const PointwisePlan& plan, const cpu::PointwiseWork& work) {
  auto step = std::make_unique<Step>(call, plan, work);
  for (int i = 0; i < plan.op.operand_count; ++i) {
    if (!plan.tensor(i)) continue;
    step->arguments[plan.op.operands[i]] = step->plan.operands[i] =
        input_for(*plan.tensor(i)).value();
  }
  // After a write in place, only the steps so far can see the value that it replaces.
  if (const Tensor* const replaced = result_on(*plan.result().storage())) {
    (*replaced)->set_storage(promised_storage(replaced->storage()->bytes(), setting_.device));
  }
  steps_.push_back(std::move(step));
}

void Chain::absorb(Chain& other) {
  std::ranges::move(other.steps_, std::back_inserter(steps_));
  std::ranges::move(other.inputs_, std::back_inserter(inputs_));
}

void Chain::drop_unneeded() {
  SmallVector<const TcTensor*, 32> read;
  for (int64_t s = size() - 1; s >= 0; --s) {
    Step& step = *steps_[s];
    step.stored = step.plan.fresh.storage()->references() > 1;
    if (!step.stored && !std::ranges::count(read, step.plan.fresh.get())) {
      steps_.erase(steps_.begin() + s);
      continue;
    }
    for (int i = 0; i < step.plan.op.operand_count; ++i) {
      if (step.plan.tensor(i)) read.push_back(step.plan.tensor(i)->get());
    }
  }
}

int64_t Chain::run() {
  drop_unneeded();
  if (steps_.empty()) return 0;
  const Timed timed([&] {
    std::string name = "fused::";
    for (const auto& step : steps_) (name += step->op.name) += '+';
    name.pop_back();
    return name;
  });
  const InSetting in_setting(setting_);
  int64_t stored = 0;
  for (const auto& step : steps_) {
    if (step->stored) step->plan.fresh.storage()->prepare_to_write();
    stored += step->stored;
  }
  setting_.device.is_cpu() ? run_on_cpu() : run_on_device();
  return stored;
}

void Chain::run_on_cpu() {
  SmallVector<cpu::ChainStep, 8> steps;
  for (const auto& step : steps_) steps.push_back({&step->plan, step->work, step->stored});
  const WithoutGil unlocked;
  if (size() == 1) return cpu::pointwise(steps_[0]->plan, steps_[0]->work);
  cpu::run_chain(steps);
}

void Chain::run_on_device() {
  std::vector<TcKernelCall> calls;
  calls.reserve(size());
  std::vector<TcValue> arguments;
  std::vector<TcTensor*> results;
  for (const auto& step : steps_) {
    const PointwisePlan& plan = step->plan;
    calls.push_back({&step->op,
                     step->arguments,
                     reinterpret_cast<TcTensor* const*>(&plan.fresh),
                     1,
                     setting_.device,
                     {uint8_t(plan.common), plan.choice, 0}});
    arguments.push_back({TC_NONE, 0, {.pointer = &calls.back()}});
    results.push_back(step->stored ? plan.fresh.get() : nullptr);
  }
  if (size() == 1) return run_on_backend(calls[0]);
  const uint32_t count = size();
  const TcOp op{"_chain", "default", "_chain(...)", count, count, 0, TC_CHAIN_INDEX};
  run_on_backend({&op, arguments.data(), results.data(), count, setting_.device, {}});
}

}  // namespace tc
