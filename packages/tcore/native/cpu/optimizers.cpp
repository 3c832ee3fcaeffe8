// An optimizer's step: one threaded pass over all the parameters, laid end to end.
#include "generated/optimizers.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/optimizer_updates.h"
#include "cpu/parallel.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tc::cpu {
namespace {

using enum UpdateArrays::Role;

// Treats denormals as zero for a scope. The moments of a weight whose gradient has become zero
// decay into that range and stay there, and x86 processors take a slow path on each.
class FlushDenormals {
 public:
#if defined(__x86_64__)
  explicit FlushDenormals(bool wanted) : saved_(_mm_getcsr()) {
    constexpr unsigned kFlushResults = 0x8000, kFlushOperands = 0x40;
    if (wanted) _mm_setcsr(saved_ | kFlushResults | kFlushOperands);
  }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#else
  explicit FlushDenormals(bool) {}
#endif
};

bool may_flush(const SgdRule&) { return true; }
// The root of a denormal, corrected for bias, must vanish beside eps.
bool may_flush(const AdamRule& rule) { return rule.eps > 1e-13 * rule.root_scale; }

bool same_layout(const Tensor& a, const Tensor& b) {
  for (int64_t d = 0; d < a.rank(); ++d) {
    if (a.size(d) > 1 && a.stride(d) != b.stride(d)) return false;
  }
  return a.dtype() == b.dtype();
}

template <class Rule>
class Pass {
 public:
  // `tensors` are in the order of UpdateArrays::Role, and null where there is no such state.
  void add(const Rule& rule, const Tensor* const (&tensors)[kRoles]) {
    const Tensor& param = *tensors[kParam];
    if (param.numel() == 0) return;
    const Dtype dtype = widened(param.dtype());
    const bool usable = dtype == param.dtype() && param.is_dense();
    const Tensor model = usable ? param : empty_like(param, dtype, Device());
    Job job{
        rule, {{}, real_of(dtype) == Dtype::Float64}, param.numel() * (1 + is_complex(dtype)), 0};
    Tensor copies[kRoles];
    bool copied = false;
    for (int role = 0; role < kRoles; ++role) {
      if (!tensors[role]) continue;
      if (!same_layout(*tensors[role], model)) {
        copies[role] = role == kParam ? model : empty_like(model, dtype, Device());
        copy(copies[role], *tensors[role]);
        copied = true;
      }
      job.arrays.data[role] = (copies[role] ? copies[role] : *tensors[role]).bytes();
    }
    if (!copied) return jobs_.push_back(job);
    // Finish with the copies now, so that only one parameter's exist at a time.
    run(&job, 1);
    for (int role = 0; role < kRoles; ++role) {
      if (copies[role] && role != kGrad) copy(*tensors[role], copies[role]);
    }
  }

  void finish() {
    if (!parameters_overlap()) return run(jobs_.data(), jobs_.size());
    for (Job& job : jobs_) run(&job, 1);
  }

 private:
  struct Job {
    Rule rule;
    UpdateArrays arrays;
    int64_t count;
    int64_t start;  // in the whole pass
  };

  static void run(Job* jobs, int64_t count) {
    // Each job starts on a multiple of kAlignment, so that threads part at whole cache lines.
    constexpr int64_t kAlignment = 16, kGrain = 1 << 14;
    int64_t total = 0;
    for (int64_t i = 0; i < count; ++i) {
      jobs[i].start = total;
      total += (jobs[i].count + kAlignment - 1) / kAlignment * kAlignment;
    }
    parallel_for(total, kGrain, [&](int64_t begin, int64_t end) {
      const auto is_before = [&](const Job& job) { return job.start + job.count <= begin; };
      for (const Job* job = std::partition_point(jobs, jobs + count, is_before);
           job != jobs + count && job->start < end; ++job) {
        const FlushDenormals flush(may_flush(job->rule));
        const int64_t first = std::max<int64_t>(begin - job->start, 0);
        const int64_t last = std::min(end - job->start, job->count);
        TC_ACTIVE_ISA(update(job->rule, job->arrays, first, last));
      }
    });
  }

  // As when one is listed twice. Two threads must not update it at once.
  bool parameters_overlap() const {
    std::vector<std::pair<uintptr_t, uintptr_t>> spans;
    spans.reserve(jobs_.size());
    for (const Job& job : jobs_) {
      const auto start = reinterpret_cast<uintptr_t>(job.arrays.data[kParam]);
      spans.emplace_back(start, start + job.count * (job.arrays.is_double ? 8 : 4));
    }
    std::sort(spans.begin(), spans.end());
    const auto meet = [](const auto& a, const auto& b) { return b.first < a.second; };
    return std::adjacent_find(spans.begin(), spans.end(), meet) != spans.end();
  }

  SmallVector<Job, 16> jobs_;
};

const Tensor* item(TensorSpan tensors, int64_t index) {
  return tensors.empty() ? nullptr : &tensors[index];
}

double count_step(const Tensor& step) {
  return with_type<kFullFloats | set_of(Dtype::Int64)>(
      step.dtype(), [&]<class T>() { return static_cast<double>(*step.data<T>() += 1); });
}

}  // namespace

void sgd_step(TensorSpan params, TensorSpan grads, TensorSpan buffers, IntSpan fresh, double lr,
              double momentum, double dampening, double weight_decay, bool nesterov,
              bool maximize) {
  Pass<SgdRule> pass;
  SgdRule rule{maximize ? -1.0 : 1.0, lr, momentum, dampening, weight_decay, nesterov, false};
  for (int64_t i = 0; i < params.size(); ++i) {
    rule.fresh = std::find(fresh.begin(), fresh.end(), i) != fresh.end();
    pass.add(rule, {&params[i], &grads[i], item(buffers, i)});
  }
  pass.finish();
}

void adam_step(TensorSpan params, TensorSpan grads, TensorSpan means, TensorSpan squares,
               TensorSpan peaks, TensorSpan steps, double lr, double beta1, double beta2,
               double eps, double weight_decay, bool decoupled, bool maximize) {
  Pass<AdamRule> pass;
  for (int64_t i = 0; i < params.size(); ++i) {
    const double step = count_step(steps[i]);
    const AdamRule rule{.sign = maximize ? -1.0 : 1.0,
                        .beta1 = beta1,
                        .beta2 = beta2,
                        .eps = eps,
                        .weight_decay = decoupled ? 0 : weight_decay,
                        .shrink = decoupled ? 1 - lr * weight_decay : 1,
                        .step_size = lr / (1 - __builtin_pow(beta1, step)),
                        .root_scale = 1 / __builtin_sqrt(1 - __builtin_pow(beta2, step))};
    pass.add(rule, {&params[i], &grads[i], &means[i], &squares[i], item(peaks, i)});
  }
  pass.finish();
}

}  // namespace tc::cpu
