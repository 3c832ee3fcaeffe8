// An optimizer's step: the parameters are gathered into as few launches as their dtypes allow.
#include "kernels/optimizers.h"

#include <algorithm>

#include "launch/kernel.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

constexpr int kRoles = UpdateJob::kRoles;

bool same_layout(const Tensor& a, const Tensor& b) {
  for (int64_t d = 0; d < a.rank(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return a.dtype() == b.dtype();
}

template <class Rule>
class Pass {
 public:
  Pass(const char* update, const Rule& rule) : update_(update), rule_(rule) {}

  // `tensors` are by UpdateJob::Role, and null where there is no such state. `step` is a count on
  // the device, or null.
  void add(const UpdateJob& job, const Tensor* const (&tensors)[kRoles],
           const Tensor* step = nullptr) {
    const Tensor& param = *tensors[UpdateJob::kParam];
    const auto fits = [&](const Tensor* tensor) { return !tensor || same_layout(*tensor, param); };
    if (param.is_dense() && std::ranges::all_of(tensors, fits)) return queue(job, tensors, step);

    finish();
    Tensor copies[kRoles];
    const Tensor* staged[kRoles] = {};
    for (int role = 0; role < kRoles; ++role) {
      if (!tensors[role]) continue;
      copies[role] = contiguous(*tensors[role], widened(param.dtype()));
      staged[role] = &copies[role];
    }
    queue(job, staged, step);
    finish();
    for (int role = 0; role < kRoles; ++role) {
      if (tensors[role] && role != UpdateJob::kGrad && copies[role].get() != tensors[role]->get())
        copy(*tensors[role], copies[role]);
    }
  }

  void finish() {
    static Kernel update("optimizers.cuh", "update_parameters");
    static Kernel count_steps("optimizers.cuh", "count_adam_steps");
    if (jobs_.count == 0) return;
    Rule rule = rule_;
    Tensor corrections;
    if constexpr (std::is_same_v<Rule, AdamRule>) {
      if (counts_steps_) {
        corrections = empty({jobs_.count, 2}, Dtype::Float64);
        rule.corrections = corrections.data<double>();
        count_steps()({1, jobs_.count}, steps_, rule);
      }
    }
    update({dtype_, update_})({blocks_, kThreads}, jobs_, rule);
    jobs_.count = blocks_ = 0;
  }

 private:
  void queue(UpdateJob job, const Tensor* const (&tensors)[kRoles], const Tensor* step) {
    const Tensor& param = *tensors[UpdateJob::kParam];
    const Dtype dtype = real_of(param.dtype());
    job.count = param.numel() * (1 + is_complex(param.dtype()));
    uintptr_t bits = 0;
    for (int role = 0; role < kRoles; ++role) {
      job.arrays[role] = tensors[role] ? tensors[role]->address() : nullptr;
      bits |= reinterpret_cast<uintptr_t>(job.arrays[role]);
    }
    job.is_aligned = bits % 16 == 0;
    void* const counter = step ? step->address() : nullptr;
    if (jobs_.count == UpdateJobs::kMost || dtype != dtype_ || bool(step) != counts_steps_ ||
        meets_queued(job, counter)) {
      finish();
    }
    dtype_ = dtype;
    counts_steps_ = step;
    if (step) {
      steps_.addresses[jobs_.count] = counter;
      steps_.kinds[jobs_.count] = step->dtype() == Dtype::Float32   ? StepCounts::kFloat
                                  : step->dtype() == Dtype::Float64 ? StepCounts::kDouble
                                                                    : StepCounts::kInteger;
    }
    job.first_block = blocks_;
    blocks_ += ceil_div(job.count, UpdateJobs::kBlockElements);
    jobs_.items[jobs_.count++] = job;
  }

  // As when a parameter is listed twice. Two blocks must not update it at once.
  bool meets_queued(const UpdateJob& job, const void* counter) const {
    const auto start = [](const UpdateJob& of) { return static_cast<char*>(of.arrays[0]); };
    const auto end = [&](const UpdateJob& of) { return start(of) + of.count * itemsize(dtype_); };
    for (int64_t i = 0; i < jobs_.count; ++i) {
      if (start(job) < end(jobs_.items[i]) && start(jobs_.items[i]) < end(job)) return true;
      if (counter && counter == steps_.addresses[i]) return true;
    }
    return false;
  }

  const char* update_;
  Rule rule_;
  UpdateJobs jobs_{};
  StepCounts steps_{};
  Dtype dtype_ = Dtype::Float32;
  bool counts_steps_ = false;
  int64_t blocks_ = 0;
};

const Tensor* item(const Call& call, int argument, int64_t index) {
  const Span<Tensor> tensors = call.tensors(argument);
  return tensors.empty() ? nullptr : &tensors[index];
}

double count_step_on_host(const Tensor& step) {
  TCUDA_CHECK(!active_stream().capturing(),
              "a step count is on the CPU, where a graph's replays cannot advance it: "
              "make the optimizer with capturable=True");
  if (step.dtype() == Dtype::Float32) return ++*step.data<float>();
  return step.dtype() == Dtype::Float64 ? ++*step.data<double>() : ++*step.data<int64_t>();
}

const Provides sgd_step({"sgd_step_"}, [](const Call& call) {
  Pass<SgdRule> pass("SgdUpdate", {call.flag(9) ? -1.0 : 1.0, call.real(4), call.real(5),
                                   call.real(6), call.real(7), call.flag(8)});
  const IntSpan fresh = call.integers(3);
  for (int64_t i = 0; i < call.tensors(0).size(); ++i) {
    UpdateJob job{};
    job.is_fresh = std::find(fresh.begin(), fresh.end(), i) != fresh.end();
    pass.add(job, {item(call, 0, i), item(call, 1, i), item(call, 2, i)});
  }
  pass.finish();
});

const Provides adam_step({"adam_step_"}, [](const Call& call) {
  const double lr = call.real(6), decay = call.real(10);
  const bool decoupled = call.flag(11);
  const AdamRule rule{.sign = call.flag(12) ? -1.0 : 1.0,
                      .lr = lr,
                      .beta1 = call.real(7),
                      .beta2 = call.real(8),
                      .eps = call.real(9),
                      .weight_decay = decoupled ? 0 : decay,
                      .shrink = decoupled ? 1 - lr * decay : 1,
                      .corrections = nullptr};
  Pass<AdamRule> pass("AdamUpdate", rule);
  UpdateJob job{};
  for (int64_t i = 0; i < call.tensors(0).size(); ++i) {
    const Tensor& step = call.tensors(5)[i];
    const bool on_host = step.device().is_cpu();
    if (on_host) {
      const double count = count_step_on_host(step);
      job.step_size = lr / (1 - __builtin_pow(rule.beta1, count));
      job.root_scale = 1 / __builtin_sqrt(1 - __builtin_pow(rule.beta2, count));
    }
    pass.add(
        job,
        {item(call, 0, i), item(call, 1, i), item(call, 2, i), item(call, 3, i), item(call, 4, i)},
        on_host ? nullptr : &step);
  }
  pass.finish();
});

}  // namespace
}  // namespace tcuda
