#include "dispatch/dispatcher.h"

#include "dispatch/autocast.h"
#include "dispatch/queue.h"
#include "dispatch/recorder.h"
#include "dispatch/variants.h"
#include "tensor/exception.h"

namespace tc {

constinit thread_local ThreadState thread_state;

namespace run {

// For Python kernels, and for composites with a derivative of their own.
void in_python(const Call& call) {
  {
    const Scoped unrecorded(thread_state.grad_enabled, false);
    layers.run_body(*call.op.plain, call.arguments, call.results);
  }
  // A result must be a tensor of its own, not a view of some temporary.
  for_each_tensor(call.results, (1u << call.op.result_count) - 1,
                  [](const Tensor& result) { const_cast<Tensor&>(result) = result.alias(); });
}

}  // namespace run

namespace {

uint32_t flags_of(const Op& op, const TcValue* arguments) {
  uint32_t flags = 0;
  for_each_tensor(arguments, op.tensor_arguments, [&](const Tensor& tensor) {
    flags |= tensor->flags | (tensor->base ? tensor->base->flags & TC_REQUIRES_GRAD : 0);
  });
  return flags;
}

// A CPU tensor with no dimensions mixes with any device, like a number.
Device common_device(const Op& op, const TcValue* arguments) {
  Device device;
  for_each_tensor(arguments, op.tensor_arguments, [&](const Tensor& tensor) {
    TC_CHECK(!tensor.has(TC_WRAPPER), "a wrapper subclass has no data to compute with");
    if (!tensor.device().is_cpu() && !device.is_meta()) device = tensor.device();
  });
  if (op.has(Op::kMixedDevices)) return device;
  for_each_tensor(arguments, op.tensor_arguments, [&](const Tensor& tensor) {
    TC_CHECK(tensor.device() == device || (tensor.device().is_cpu() && tensor.rank() == 0),
             "expected all tensors on one device, but found ", device, " and ", tensor.device());
  });
  return device;
}

void refuse_limited_dtypes(const Op& op, const TcValue* arguments) {
  DtypeSet given = 0;
  for_each_tensor(arguments, op.tensor_arguments,
                  [&](const Tensor& tensor) { given |= set_of(tensor.dtype()); });
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    if (arguments[i].tag == TC_DTYPE) given |= set_of(Dtype(arguments[i].integer));
  }
  if (!(given &= op.refused)) return;
  TC_FAIL(NOT_IMPLEMENTED, "not implemented for ", Dtype(__builtin_ctz(given)),
          "; cast to a wider dtype first");
}

void execute_plain(const Op& op, const TcValue* arguments, TcValue* results);

void execute(const Op& op, const TcValue* arguments, TcValue* results, uint32_t flags) {
  if (op.refused) refuse_limited_dtypes(op, arguments);
  Call call{op, arguments, results, flags & TC_OFF_CPU ? common_device(op, arguments) : Device()};
  // A view reads no data, and a pointwise op sees to the queue itself.
  if (queue_is_active && !op.has(Op::kView | Op::kWritesInto)) [[unlikely]] {
    finish_arguments(op, arguments);
  }
  if (!op.written) return op.run(call);
  for_each_tensor(arguments, op.written, [](const Tensor& tensor) {
    tensor.storage()->prepare_to_write();
    unversioned_writes += bool(tensor->counter);
  });
  if (op.variant == Variant::Plain) {
    op.run(call);
  } else if (op.has(Op::kWritesInto)) {
    call.into = &as_tensor(arguments[__builtin_ctz(op.written)]);
    op.run(call);
  } else {
    compute_and_copy(op, arguments, execute_plain);
  }
  if (op.has(Op::kReturnsWritten)) return_written(op, arguments, results);
}

void execute_plain(const Op& op, const TcValue* arguments, TcValue* results) {
  execute(op, arguments, results, flags_of(op, arguments));
}

void run_below_autograd(const Op& op, const TcValue* arguments, TcValue* results, uint32_t flags,
                        const ThreadState& thread) {
  if ((flags & TC_INTERCEPTED) | thread.dispatch_modes | bool(thread.stand_in)) [[unlikely]] {
    (thread.stand_in ? layers.run_stand_in : layers.intercept)(op, arguments, results);
  } else {
    execute(op, arguments, results, flags);
  }
  if (thread.below_autograd) return;  // the call that was intercepted does the rest
  if (op.written) {
    if (thread.stand_in) return;  // a wrapper shares its count with the tensor that was written
    for_each_tensor(arguments, op.written, [](const Tensor& tensor) { ++tensor->version(); });
  } else if (op.has(Op::kView)) {
    for_each_tensor(results[0], [&](const Tensor& v) { mark_view(v, as_tensor(arguments[0])); });
  } else if (thread.inference) [[unlikely]] {
    for_each_tensor(results, (1u << op.result_count) - 1,
                    [](const Tensor& tensor) { tensor->flags |= TC_INFERENCE; });
  }
}

// For a call with an argument that requires a gradient.
bool needs_recording(const Op& op, const TcValue* arguments) {
  if (op.variant != Variant::Out) return op.written || !op.has(Op::kNoGradient);
  bool needed = !op.has(Op::kNoGradient);
  for_each_tensor(arguments, op.written, [&](const Tensor& out) { needed |= out.requires_grad(); });
  TC_CHECK(!needed, "out= cannot be differentiated, but an argument requires a gradient");
  return false;
}

[[noreturn]] void rethrow_naming(const Op& op) {
  Error error = current_error();
  error.op = op.name;
  throw error;
}

[[gnu::always_inline]] inline void run_below_transforms(const Op& op, const TcValue* arguments,
                                                        TcValue* results, uint32_t flags,
                                                        const ThreadState& thread) {
  if (flags & TC_REQUIRES_GRAD && thread.grad_enabled && !thread.below_autograd &&
      needs_recording(op, arguments)) {
    if (decomposes(op)) return run_composite(op, arguments, results);
    if (!layers.record) layers.load_autograd();
    return layers.record(op, arguments, results);
  }
  if (!op.run) return run_composite(op, arguments, results);
  run_below_autograd(op, arguments, results, flags, thread);
}

void cast_and_run(const Op& op, const TcValue* given, TcValue* results) {
  const CastCall cast(op, given);
  const TcValue* const arguments = cast.arguments();
  if ((flags_of(op, arguments) & kTransformed) | thread_state.transforming) {
    return layers.transform(op, arguments, results);
  }
  dispatch_below_transforms(op, arguments, results);
}

[[gnu::noinline]] void run_all_layers(const Op& op, const TcValue* arguments, TcValue* results,
                                      uint32_t flags) {
  const ThreadState& thread = thread_state;
  const Timed timed(op, arguments);
  if (thread.autocast) {
    cast_and_run(op, arguments, results);
  } else if ((flags & kTransformed) | thread.transforming) {
    layers.transform(op, arguments, results);
  } else {
    run_below_transforms(op, arguments, results, flags, thread);
  }
  if (op.result_count) timed.gave(results[0]);
}

}  // namespace

bool decomposes(const Op& op) { return op.compose || (op.body && op.run != run::in_python); }

void run_composite(const Op& op, const TcValue* arguments, TcValue* results) {
  if (op.variant != Variant::Plain) {
    compute_and_copy(op, arguments, dispatch);
    return_written(op, arguments, results);
  } else if (op.compose) {
    op.compose({op, arguments, results, Device()});
  } else {
    layers.run_body(op, arguments, results);
  }
}

void dispatch(const Op& op, const TcValue* arguments, TcValue* results) try {
  const ThreadState& thread = thread_state;
  const uint32_t flags = flags_of(op, arguments);
  if ((flags & kTransformed) | thread.transforming | thread.autocast | recorder_count)
      [[unlikely]] {
    return run_all_layers(op, arguments, results, flags);
  }
  run_below_transforms(op, arguments, results, flags, thread);
} catch (...) {
  rethrow_naming(op);
}

void dispatch_below_transforms(const Op& op, const TcValue* arguments, TcValue* results) try {
  run_below_transforms(op, arguments, results, flags_of(op, arguments), thread_state);
} catch (...) {
  rethrow_naming(op);
}

void dispatch_below_autograd(const Op& op, const TcValue* arguments, TcValue* results) try {
  if (op.run) {
    return run_below_autograd(op, arguments, results, flags_of(op, arguments), thread_state);
  }
  const Scoped off(thread_state.grad_enabled, false);
  run_composite(op, arguments, results);
} catch (...) {
  rethrow_naming(op);
}

bool is_unobserved(const Tensor& source) {
  const ThreadState& thread = thread_state;
  return !thread.dispatch_modes && !thread.below_autograd && !thread.transforming &&
         !recorder_count && !source.has(TC_INTERCEPTED | kTransformed) &&
         !(thread.grad_enabled && source.requires_grad());
}

void mark_view(const Tensor& view, const Tensor& source) {
  const Tensor& root = source->base ? static_cast<const Tensor&>(source->base) : source;
  if (view.is(root) || view.is(source)) return;
  view->base = root;
  if (view.storage() != source.storage()) {  // wrappers have storages of their own
    view->counter = source->counter ? source->counter : Ref<Storage>(source.storage());
  }
  if (!thread_state.grad_enabled || source.has(TC_NO_GRAD_VIEW)) view->flags |= TC_NO_GRAD_VIEW;
}

}  // namespace tc
