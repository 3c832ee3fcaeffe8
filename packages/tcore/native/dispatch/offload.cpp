#include "dispatch/offload.h"

#include "dispatch/dispatcher.h"
#include "dispatch/recorder.h"
#include "tensor/backend.h"

namespace tc {

void run_on_backend(const TcKernelCall& call) {
  // A kernel may call other ops, and no layer should see those.
  ThreadState bare;
  bare.grad_enabled = false;
  bare.below_autograd = bare.subclasses_off = bare.functions_off = true;
  const Scoped unseen(thread_state, bare);
  const Scoped inside(in_backend, true);
  const auto launch = [&] { check_status(backend_of(call.device).run(&call)); };
  Recorder* const recorder = current_recorder();
  recorder ? recorder->time_kernel(call.device, launch) : launch();
}

void offload(const Call& call, TensorSpan results, Device device, TcKernelPlan plan) {
  if (device.is_meta()) {
    TC_CHECK_AS(NOT_IMPLEMENTED, !call.op.has(Op::kNeedsData),
                "the shape of its result depends on values, and meta tensors have none");
    return;
  }
  run_on_backend({call.op.plain, call.arguments, reinterpret_cast<TcTensor* const*>(results.data()),
                  uint32_t(results.size()), device, plan});
}

}  // namespace tc
