// The negative log likelihood of class indices, alone or fused with log_softmax.
#include "generated/losses.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/softmax.h"
#include "shapes/losses.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskElements = 1 << 14;

// The checked class and the weight of each sample.
class Targets {
 public:
  Targets(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t ignore_index)
      : samples(target.numel()), classes(input.size(-1)), items_(samples) {
    const Tensor indices = contiguous(target, Dtype::Int64);
    const Tensor weights = contiguous(weight, Dtype::Float64);
    for (int64_t i = 0; i < samples; ++i) {
      const int64_t index = indices.data<int64_t>()[i];
      if (index == ignore_index) {
        items_[i] = {-1, 0};
        continue;
      }
      TC_CHECK_AS(INDEX, index >= 0 && index < classes, "the target ", index,
                  " is out of range for ", classes, " classes: expected one from 0 to ",
                  classes - 1, ", or the ignore_index ", ignore_index);
      items_[i] = {index, weights ? weights.data<double>()[index] : 1};
    }
  }

  struct Item {
    int64_t index;  // negative when the sample is ignored
    double weight;

    bool counts() const { return index >= 0; }
  };
  const Item& operator[](int64_t sample) const { return items_[sample]; }

  // Threads share the samples when each costs a pass over its classes.
  template <class Body>
  void for_each_row(const Body& body) const {
    parallel_for(samples, kTaskElements / (classes + 16), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i, items_[i]);
    });
  }

  const int64_t samples, classes;

 private:
  Scratch<Item> items_;
};

// Weighs and reduces the samples' losses, which loss(sample, class) gives.
template <class Loss>
void write_loss(const Targets& targets, int64_t reduction, const Loss& loss, const Tensor& output,
                const Tensor& total_weight) {
  const Staged staged(output, Dtype::Float64);
  double* const out = staged.data<double>();
  double sum = 0, weights = 0;
  for (int64_t i = 0; i < targets.samples; ++i) {
    const double value = targets[i].counts() ? targets[i].weight * loss(i, targets[i].index) : 0;
    if (reduction == kNoReduction) out[i] = value;
    sum += value;
    weights += targets[i].weight;
  }
  if (reduction != kNoReduction) *out = reduction == kMeanReduction ? sum / weights : sum;
  staged.commit();
  Scalar(output.rank() ? 0.0 : weights).store(total_weight.bytes(), total_weight.dtype());
}

double load(const Tensor& tensor, int64_t offset) {
  return Scalar::load(tensor.bytes() + offset * tensor.itemsize(), tensor.dtype()).to<double>();
}

// One sample's scores as T. Halves are converted, so a row is all that is ever held in float32.
template <class T>
class Scores {
 public:
  Scores(const Tensor& dense, int64_t sample)
      : buffer_(dense.dtype() == kDtypeOf<T> ? 0 : dense.size(-1)) {
    char* const row = dense.bytes() + sample * dense.size(-1) * dense.itemsize();
    data_ = dense.dtype() == kDtypeOf<T> ? reinterpret_cast<T*>(row) : buffer_.data();
    if (data_ != buffer_.data()) return;
    cast_row(dense_row(data_, kDtypeOf<T>), dense_row(row, dense.dtype()), dense.size(-1));
  }
  const T* data() const { return data_; }

 private:
  Scratch<T> buffer_;
  T* data_;
};

// The gradient of each sample's loss, before its weight.
class SampleGradients {
 public:
  SampleGradients(const Tensor& grad_output, int64_t reduction, const Tensor& total_weight)
      : grad_(contiguous(grad_output, Dtype::Float64)),
        step_(grad_output.numel() > 1),
        divisor_(reduction == kMeanReduction ? load(total_weight, 0) : 1) {}

  double operator[](int64_t sample) const {
    return grad_.data<double>()[sample * step_] / divisor_;
  }

 private:
  Tensor grad_;
  int64_t step_;
  double divisor_;
};

}  // namespace

void nll_loss(const Tensor& input, const Tensor& target, const Tensor& weight, int64_t reduction,
              int64_t ignore_index, const Tensor& output, const Tensor& total_weight) {
  const auto loss = [&](int64_t sample, int64_t index) {
    return -load(input, sample * input.stride(0) + index * input.stride(-1));
  };
  write_loss(Targets(input, target, weight, ignore_index), reduction, loss, output, total_weight);
}

void nll_loss_backward(const Tensor& grad_output, const Tensor& input, const Tensor& target,
                       const Tensor& weight, int64_t reduction, int64_t ignore_index,
                       const Tensor& total_weight, const Tensor& result) {
  const Targets targets(input, target, weight, ignore_index);
  const SampleGradients grads(grad_output, reduction, total_weight);
  fill(result, 0);
  for (int64_t i = 0; i < targets.samples; ++i) {
    if (!targets[i].counts()) continue;
    char* const place =
        result.bytes() + (i * targets.classes + targets[i].index) * result.itemsize();
    Scalar(-grads[i] * targets[i].weight).store(place, result.dtype());
  }
}

// Reads the scores once, and writes only two numbers for each sample.
void cross_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                   int64_t reduction, int64_t ignore_index, const Tensor& output,
                   const Tensor& total_weight, const Tensor& log_sums) {
  const Targets targets(input, target, weight, ignore_index);
  const Tensor scores = contiguous(input);
  with_type<kFullFloats>(log_sums.dtype(), [&]<class T>() {
    LogSumExp<T>* const sums = log_sums.data<LogSumExp<T>>();
    const int64_t classes = targets.classes;
    targets.for_each_row([&](int64_t i, Targets::Item item) {
      sums[i] = item.counts() ? TC_ACTIVE_ISA(log_sum_exp<T>)(Scores<T>(scores, i).data(), classes)
                              : LogSumExp<T>{};
    });
    const auto loss = [&](int64_t i, int64_t index) {
      return double(sums[i].largest) - load(scores, i * classes + index) + sums[i].rest;
    };
    write_loss(targets, reduction, loss, output, total_weight);
  });
}

// softmax(scores) - one_hot(target), scaled, in one pass.
void cross_entropy_backward(const Tensor& grad_output, const Tensor& input, const Tensor& target,
                            const Tensor& weight, int64_t reduction, int64_t ignore_index,
                            const Tensor& total_weight, const Tensor& log_sums,
                            const Tensor& result) {
  const Targets targets(input, target, weight, ignore_index);
  const SampleGradients grads(grad_output, reduction, total_weight);
  const Dtype dtype = widened(input.dtype());
  const Tensor scores = contiguous(input), sums = contiguous(log_sums, dtype);
  const Staged out(result, result.dtype());
  with_type<kFullFloats>(dtype, [&]<class T>() {
    const int64_t classes = targets.classes;
    targets.for_each_row([&](int64_t i, Targets::Item item) {
      char* const place = out.tensor().bytes() + i * classes * result.itemsize();
      if (!item.counts()) return void(std::memset(place, 0, classes * result.itemsize()));
      const bool is_staged = result.dtype() != dtype;
      const Scratch<T> staged(is_staged ? classes : 0);
      T* const row = is_staged ? staged.data() : reinterpret_cast<T*>(place);
      const T scale = static_cast<T>(grads[i] * item.weight);
      const auto kernel = TC_ACTIVE_ISA(scaled_softmax<T>);
      kernel(Scores<T>(scores, i).data(), classes, sums.data<LogSumExp<T>>()[i], scale, row);
      row[item.index] -= scale;
      if (is_staged) cast_row(dense_row(place, result.dtype()), dense_row(row, dtype), classes);
    });
  });
  out.commit();
}

}  // namespace tc::cpu
