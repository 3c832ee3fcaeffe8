// Handing a call whose shape rule has run to the backend of its device.
#include "dispatch/dispatcher.h"
#include "tensor/backend.h"

namespace tc {

void offload(const Call& call, TensorSpan results, Device device, TcKernelPlan plan) {
  if (device.is_meta()) {
    TC_CHECK_AS(NOT_IMPLEMENTED, !call.op.has(Op::kNeedsData),
                "the shape of its result depends on values, and meta tensors have none");
    return;
  }
  // A kernel may call other ops, and no layer should see those.
  ThreadState bare;
  bare.grad_enabled = false;
  bare.below_autograd = bare.subclasses_off = bare.functions_off = true;
  const Scoped unseen(thread_state, bare);
  const TcKernelCall work{call.op.plain,
                          call.arguments,
                          reinterpret_cast<TcTensor* const*>(results.data()),
                          uint32_t(results.size()),
                          device,
                          plan};
  check_status(backend_of(device).run(&work));
}

}  // namespace tc
