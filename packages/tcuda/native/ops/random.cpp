// The draws that a training step makes. The others are in _launchers/random.py.
#include "launch/kernel.h"
#include "ops/copying.h"
#include "runtime/philox.h"

namespace tcuda {
namespace {

// Fills the first argument. The generator follows the distribution's parameters.
void fill_with(const Call& call, const char* distribution, int generator, double first,
               double second = 0) {
  static Kernel kernel("random.cuh", "fill_with_draws");
  constexpr int64_t kSteps = 4, kPerThread = 4;
  const Tensor& target = call.tensor(0);
  if (target.numel() == 0) return;
  const PhiloxState state =
      draw(call.is_none(generator) ? nullptr : call.arguments[generator].pointer, kSteps);
  const Tensor dense = target.is_dense() ? target : empty(target.shape(), target.dtype());
  const int64_t count = target.numel() * (1 + is_complex(target.dtype()));
  kernel({real_of(target.dtype()), distribution})(grid_for(ceil_div(count, kPerThread)), dense,
                                                  count, state, number_of(first),
                                                  number_of(second));
  if (dense.get() != target.get()) copy(target, dense);
}

const Provides uniform({"uniform_"}, [](const Call& call) {
  fill_with(call, "UniformDraws", 3, call.real(1), call.real(2));
});

const Provides normal({"normal_"}, [](const Call& call) {
  // Each part of a complex number has half the variance.
  const double scale = is_complex(call.tensor(0).dtype()) ? __builtin_sqrt(0.5) : 1;
  fill_with(call, "NormalDraws", 3, call.real(1), call.real(2) * scale);
});

const Provides exponential({"exponential_"}, [](const Call& call) {
  fill_with(call, "ExponentialDraws", 2, 1 / call.real(1));
});

const Provides bernoulli({"bernoulli_.float"}, [](const Call& call) {
  fill_with(call, "BernoulliDraws", 2, __builtin_round(call.real(1) * 0x1p32));
});

}  // namespace
}  // namespace tcuda
