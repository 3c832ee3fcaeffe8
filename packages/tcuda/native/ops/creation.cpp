// Constant and evenly spaced tensors.
#include "launch/kernel.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

const Provides zeros(
    {"zeros", "zeros_like"}, [](const Call& call) { fill(call.result(), {}); }, Provides::kAsGiven);
const Provides ones(
    {"ones", "ones_like"}, [](const Call& call) { fill(call.result(), number_of(1)); },
    Provides::kAsGiven);
const Provides full(
    {"full", "full_like"}, [](const Call& call) { fill(call.result(), call.number(1)); },
    Provides::kAsGiven);

const Provides eye({"eye"}, [](const Call& call) {
  const Tensor& result = call.result();
  fill(result, {});
  fill(result.view({std::min(result.size(0), result.size(1))}, {result.size(1) + 1}, 0),
       number_of(1));
});

const Provides arange({"arange.start_step"}, [](const Call& call) {
  static Kernel kernel("creation.cuh", "arange");
  const Tensor& result = call.result();
  kernel({result.dtype(), is_integer(result.dtype()) ? Dtype::Int64 : Dtype::Float64})(
      grid_for(result.numel()), result, result.numel(), call.number(0), call.number(2));
});

const Provides linspace({"linspace"}, [](const Call& call) {
  static Kernel kernel("creation.cuh", "linspace");
  const Tensor& result = call.result();
  const auto end = [&](int i) {
    return is_integer(result.dtype()) ? number_of(int_value(call.number(i).integer))
                                      : call.number(i);
  };
  kernel({result.dtype(), is_complex(result.dtype()) ? Dtype::Complex128 : Dtype::Float64})(
      grid_for(result.numel()), result, result.numel(), end(0), end(1));
});

}  // namespace
}  // namespace tcuda
