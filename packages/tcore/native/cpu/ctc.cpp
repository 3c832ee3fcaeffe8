#include "cpu/ctc.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "generated/ctc.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskCells = 4 << 10;

// Calls visit(sample, alignment) on threads, after checking the sample's labels.
template <class T, class Visit>
void each_alignment(const Tensor& log_probs, const Tensor& targets, IntSpan input_lengths,
                    IntSpan target_lengths, int64_t blank, const Tensor& log_alpha,
                    const Visit& visit) {
  const Tensor scores = contiguous(log_probs), given = contiguous(targets, Dtype::Int64);
  const int64_t steps = scores.size(0), batch = scores.size(1), classes = scores.size(2);
  const int64_t width = log_alpha.size(2);
  const Scratch<int64_t> starts(batch);
  for (int64_t i = 0, start = 0; i < batch; ++i) {
    starts[i] = start;
    start += given.rank() == 2 ? given.size(1) : target_lengths[i];
  }
  parallel_for(batch, kTaskCells / (steps * width + 1), [&](int64_t begin, int64_t end) {
    const Scratch<int64_t> labels(width);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t states = 2 * target_lengths[i] + 1;
      for (int64_t s = 0; s < states; ++s) {
        labels[s] = s % 2 ? given.data<int64_t>()[starts[i] + s / 2] : blank;
        TC_CHECK(labels[s] >= 0 && labels[s] < classes, "target ", labels[s],
                 " is out of range for ", classes, " classes");
      }
      visit(i, Alignment<T>{input_lengths[i], classes, states, labels.data(),
                            scores.data<T>() + i * classes, batch * classes,
                            log_alpha.data<T>() + i * steps * width, width});
    }
  });
}

}  // namespace

void ctc_loss(const Tensor& log_probs, const Tensor& targets, IntSpan input_lengths,
              IntSpan target_lengths, int64_t blank, bool, const Tensor& losses,
              const Tensor& log_alpha) {
  fill(log_alpha, -__builtin_inf());
  with_type<kFullFloats>(losses.dtype(), [&]<class T>() {
    each_alignment<T>(log_probs, targets, input_lengths, target_lengths, blank, log_alpha,
                      [&](int64_t i, const Alignment<T>& a) {
                        losses.data<T>()[i] = TC_ACTIVE_ISA(align<T>)(a);
                      });
  });
}

void ctc_loss_backward(const Tensor& grad, const Tensor& log_probs, const Tensor& targets,
                       IntSpan input_lengths, IntSpan target_lengths, const Tensor& losses,
                       const Tensor& log_alpha, int64_t blank, bool zero_infinity,
                       const Tensor& result) {
  with_type<kFullFloats>(losses.dtype(), [&]<class T>() {
    each_alignment<T>(log_probs, targets, input_lengths, target_lengths, blank,
                      contiguous(log_alpha), [&](int64_t i, const Alignment<T>& a) {
                        const T loss = losses.data<T>()[i * losses.stride(0)];
                        T* const to = result.data<T>() + i * a.classes;
                        const bool is_impossible = loss == T(__builtin_inf());
                        if (!is_impossible)
                          TC_ACTIVE_ISA(align_backward<T>)(a, loss,
                                                           grad.data<T>()[i * grad.stride(0)], to);
                        for (int64_t t = is_impossible ? 0 : a.steps; t < result.size(0); ++t) {
                          const T value = t < a.steps && !zero_infinity ? T(__builtin_nan("")) : 0;
                          for (int64_t c = 0; c < a.classes; ++c) to[t * a.step_stride + c] = value;
                        }
                      });
  });
}

}  // namespace tc::cpu
