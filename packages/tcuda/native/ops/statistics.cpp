// Extremes with their positions, and variances with their means.
#include "ops/reduce.h"

namespace tcuda {
namespace {

constexpr uint64_t kEveryDim = ~uint64_t{0};

Kernel& kernel() {
  static Kernel the_kernel("statistics.cuh", "reduce");
  return the_kernel;
}

void extreme(const Call& call, const char* reducer, const Tensor& indices,
             const Tensor& values = {}) {
  const Tensor& input = call.tensor(0);
  reduce({kernel(), reducer, 16, indices, values, 0, true}, input,
         call.is_none(1) ? kEveryDim : uint64_t{1} << wrap_dim(call.integer(1), input.rank()));
}

void moments(const Call& call, const char* reducer) {
  const Tensor& input = call.tensor(0);
  uint64_t dims = 0;
  for (const int64_t dim : call.is_none(1) ? IntSpan() : call.integers(1))
    dims |= uint64_t{1} << wrap_dim(dim, input.rank());
  reduce({kernel(), reducer, 32, call.result(), call.result(1), call.is_none(2) ? 1 : call.real(2)},
         input, dims ? dims : kEveryDim);
}

const Provides maxima({"max.dim"}, [](const Call& call) {
  extreme(call, "FirstLargest", call.result(1), call.result());
});
const Provides minima({"min.dim"}, [](const Call& call) {
  extreme(call, "FirstSmallest", call.result(1), call.result());
});
const Provides argmax({"argmax"},
                      [](const Call& call) { extreme(call, "FirstLargest", call.result()); });
const Provides argmin({"argmin"},
                      [](const Call& call) { extreme(call, "FirstSmallest", call.result()); });
const Provides variances({"var_mean.correction"},
                         [](const Call& call) { moments(call, "Variance"); });
const Provides deviations({"std_mean.correction"},
                          [](const Call& call) { moments(call, "Deviation"); });

}  // namespace
}  // namespace tcuda
