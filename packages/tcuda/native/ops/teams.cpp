#include "ops/teams.h"

namespace tcuda {
namespace {

int64_t lanes_for(int64_t steps, int64_t lanes, int64_t most) {
  while (lanes < most && lanes * kHeldPacks < steps) lanes *= 2;
  return lanes;
}

}  // namespace

TeamPlan teams_along(int64_t count, int64_t steps, int64_t most_lanes) {
  constexpr int64_t kWarp = 32, kSmallBlock = 128;
  // Up to eight lanes come before a second load for any of them, so that whole sectors are read.
  const int64_t lanes = lanes_for(steps, lanes_for(steps * kHeldPacks, 1, 8), most_lanes);
  const int64_t threads = lanes <= kWarp ? kSmallBlock : lanes;
  return {{count, lanes}, {ceil_div(count, threads / lanes), threads}};
}

TeamPlan teams_across(int64_t count, int64_t steps) {
  // A warp spans 32 lines if that still fills the device, and 8 or as many as there are if not.
  const int64_t lines =
      count >= 64 * active_gpu().processors ? 32 : lanes_for(count * kHeldPacks, 1, 8);
  const int64_t lanes = lanes_for(steps, 1, kThreads / lines);
  return {{count, lanes}, {ceil_div(count, kThreads / lanes), kThreads}};
}

int64_t pack_for(int64_t wanted, int64_t length, std::initializer_list<const Tensor*> tensors) {
  uintptr_t bits = 0;
  for (const Tensor* tensor : tensors) bits |= reinterpret_cast<uintptr_t>(tensor->address());
  return length % wanted == 0 && bits % 16 == 0 ? wanted : 1;
}

AnyFloats any_floats(const Tensor& tensor) {
  if (!tensor) return {};
  return {tensor.address(), AnyFloats::Kind(int(tensor.dtype()) - int(Dtype::Float16))};
}

}  // namespace tcuda
