// Softmax and its logarithm along any dimension.
#include "ops/copying.h"
#include "ops/teams.h"

namespace tcuda {
namespace {

// `second` is null in the forward direction.
void run(const Tensor& result, const Tensor& first, const Tensor& second, int64_t dim,
         bool is_log) {
  static Kernel forward("softmax.cuh", "softmax"), backward("softmax.cuh", "softmax_backward");
  const int64_t count = result.numel(), rank = result.rank();
  if (count == 0) return;
  dim = wrap_dim(dim, rank);
  const int64_t length = rank ? result.size(dim) : 1;
  const int64_t inner = rank ? ext::count_of(result.shape().last(rank - 1 - dim)) : 1;
  const Tensor a = contiguous(first), b = contiguous(second);
  const bool across = inner > 1;
  const int64_t pack = across ? 1 : pack_for(16 / a.itemsize(), length, {&result, &a, &b});
  const auto [teams, grid] = across ? teams_across(count / length, length)
                                    : teams_along(count / length, length / pack, b ? 512 : 1024);
  Function& function = (b ? backward : forward)({a.dtype(), result.dtype(), pack, across});
  if (b) return function(grid, result, a, b, teams, length, inner, is_log);
  function(grid, result, a, teams, length, inner, is_log);
}

template <bool kIsLog>
void forward(const Call& call) {
  run(call.result(), call.tensor(0), {}, call.integer(1), kIsLog);
}

template <bool kIsLog>
void backward(const Call& call) {
  run(call.result(), call.tensor(0), call.tensor(1), call.integer(2), kIsLog);
}

const Provides softmax({"_softmax"}, forward<false>);
const Provides log_softmax({"_log_softmax"}, forward<true>);
const Provides softmax_backward({"_softmax_backward_data"}, backward<false>);
const Provides log_softmax_backward({"_log_softmax_backward_data"}, backward<true>);

}  // namespace
}  // namespace tcuda
