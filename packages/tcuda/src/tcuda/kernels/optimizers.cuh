// An optimizer's step for many parameters in one launch. Each block has a part of one of them.
#pragma once

#include "math.cuh"
#include "optimizers.h"

namespace tc {

// An update takes one element of each array, by UpdateJob::Role.
template <class V>
struct SgdUpdate {
  using Rule = SgdRule;
  static constexpr int kRoles = UpdateJob::kMean + 1;

  SgdUpdate(const Rule& rule, const UpdateJob& job, int)
      : sign(rule.sign),
        lr(rule.lr),
        momentum(rule.momentum),
        intake(1 - rule.dampening),
        decay(rule.weight_decay),
        has_buffer(job.arrays[UpdateJob::kMean]),
        is_fresh(job.is_fresh),
        nesterov(rule.nesterov) {}

  void operator()(V (&values)[kRoles]) const {
    auto& [param, given, buffer] = values;
    V grad = sign * given;
    if (decay != 0) grad += decay * param;
    if (has_buffer) {
      buffer = is_fresh ? grad : intake * grad + momentum * buffer;
      grad = nesterov ? grad + momentum * buffer : buffer;
    }
    param -= lr * grad;
  }

  V sign, lr, momentum, intake, decay;
  bool has_buffer, is_fresh, nesterov;
};

template <class V>
struct AdamUpdate {
  using Rule = AdamRule;
  static constexpr int kRoles = UpdateJob::kRoles;

  AdamUpdate(const Rule& rule, const UpdateJob& job, int place)
      : sign(rule.sign),
        beta1(rule.beta1),
        intake1(1 - rule.beta1),
        beta2(rule.beta2),
        intake2(1 - rule.beta2),
        eps(rule.eps),
        decay(rule.weight_decay),
        shrink(rule.shrink),
        step_size(rule.corrections ? rule.corrections[2 * place] : job.step_size),
        root_scale(rule.corrections ? rule.corrections[2 * place + 1] : job.root_scale),
        has_peak(job.arrays[UpdateJob::kPeak]) {}

  void operator()(V (&values)[kRoles]) const {
    auto& [param, given, mean, square, peak] = values;
    V grad = sign * given;
    if (decay != 0) grad += decay * param;
    mean = intake1 * grad + beta1 * mean;
    square = intake2 * grad * grad + beta2 * square;
    peak = has_peak ? math::maximum(peak, square) : square;
    param = shrink * param - step_size * (mean / (math::sqrt(peak) * root_scale + eps));
  }

  V sign, beta1, intake1, beta2, intake2, eps, decay, shrink, step_size, root_scale;
  bool has_peak;
};

template <class T, int N, class Update>
__forceinline__ void update_pack(const UpdateJob& job, const Update& update, int64_t at) {
  constexpr int kRoles = Update::kRoles;
  Pack<T, N> packs[kRoles] = {};
#pragma unroll
  for (int role = 0; role < kRoles; ++role) {
    if (job.arrays[role]) packs[role] = load_pack<N>(static_cast<T*>(job.arrays[role]) + at);
  }
#pragma unroll
  for (int j = 0; j < N; ++j) {
    Wide<T> values[kRoles];
    for (int role = 0; role < kRoles; ++role) values[role] = widen(packs[role][j]);
    update(values);
    for (int role = 0; role < kRoles; ++role) packs[role][j] = to<T>(values[role]);
  }
#pragma unroll
  for (int role = 0; role < kRoles; ++role) {
    if (job.arrays[role] && role != UpdateJob::kGrad)
      store_pack(static_cast<T*>(job.arrays[role]) + at, packs[role]);
  }
}

template <class T, template <class> class Update>
__global__ void update_parameters(const __grid_constant__ UpdateJobs jobs,
                                  typename Update<Wide<T>>::Rule rule) {
  constexpr int kPack = UpdateJobs::kPack, kPart = UpdateJobs::kBlockElements;
  int place = 0;
  for (int stride = 32; stride > 0; stride /= 2) {
    if (place + stride < jobs.count && jobs.items[place + stride].first_block <= int(blockIdx.x))
      place += stride;
  }
  const UpdateJob job = jobs.items[place];
  const Update<Wide<T>> update(rule, job, place);
  const int64_t start = int64_t(blockIdx.x - job.first_block) * kPart;
  const int count = job.count - start < kPart ? job.count - start : kPart;
  const int packed = job.is_aligned ? count / kPack * kPack : 0;
  for (int i = threadIdx.x * kPack; i < packed; i += kThreads * kPack)
    update_pack<T, kPack>(job, update, start + i);
  for (int i = packed + threadIdx.x; i < count; i += kThreads)
    update_pack<T, 1>(job, update, start + i);
}

// A thread for each job adds one to its step count, and works out its corrections.
__global__ void count_adam_steps(const __grid_constant__ StepCounts steps, AdamRule rule) {
  const int place = threadIdx.x;
  void* const address = steps.addresses[place];
  const double step = steps.kinds[place] == StepCounts::kFloat ? ++*static_cast<float*>(address)
                      : steps.kinds[place] == StepCounts::kDouble
                          ? ++*static_cast<double*>(address)
                          : double(++*static_cast<int64_t*>(address));
  rule.corrections[2 * place] = rule.lr / (1 - ::pow(rule.beta1, step));
  rule.corrections[2 * place + 1] = 1 / ::sqrt(1 - ::pow(rule.beta2, step));
}

}  // namespace tc
