// The table of C functions that other extensions read from the capsule `_C.api`.
#include <nanobind/nanobind.h>

#include <string_view>

#include "dispatch/dispatcher.h"
#include "dispatch/queue.h"
#include "python/objects.h"
#include "python/transforms.h"
#include "tensor/backend.h"
#include "tensor/exception.h"
#include "tensor/generator.h"
#include "tensor/geometry.h"

namespace tc::python {
namespace {

thread_local Error last_error{TC_OK, {}};
thread_local std::string last_message;

TensorImpl* impl(TcTensor* tensor) { return static_cast<TensorImpl*>(tensor); }

TcStatus remember(Error error) {
  last_message = error.message();
  last_error = std::move(error);
  return last_error.status;
}

// An error that an extension only hands back keeps its op, so that it is named once.
TcStatus set_error(TcStatus status, const char* message) {
  if (status == last_error.status && last_message == message) return status;
  return remember({status, message});
}

template <class Body>
TcStatus status_of(Body&& body) noexcept {
  try {
    body();
    return TC_OK;
  } catch (...) {
    return remember(current_error());
  }
}

template <auto Dispatch>
TcStatus call(const TcOp* op, const TcValue* arguments, TcValue* results) {
  return status_of([&] { Dispatch(*static_cast<const Op*>(op), arguments, results); });
}

const TcOp* find_by_signature(const char* signature) {
  const std::string_view text = signature;
  const std::string_view full_name = text.substr(0, text.find('('));
  const size_t dot = full_name.find('.');
  const std::string name(full_name.substr(0, dot));
  const std::string overload(dot == text.npos ? "default" : full_name.substr(dot + 1));
  const Op* op = find_op(name.c_str(), overload.c_str());
  return op && text == op->signature ? op : nullptr;
}

void register_autograd(const TcAutograd* hooks) {
  autograd_hooks = hooks;
  // A consumer of DLPack may drop the last reference to a tensor on any thread.
  host.destroy_autograd = [](void* state) {
    if (PyGILState_Check()) return autograd_hooks->destroy(state);
    if (!Py_IsInitialized()) return;
    const PyGILState_STATE lock = PyGILState_Ensure();
    autograd_hooks->destroy(state);
    PyGILState_Release(lock);
  };
  layers.record = [](const Op& op, const TcValue* arguments, TcValue* results) {
    if (autograd_hooks->record(&op, arguments, results) != TC_OK) throw last_error;
  };
}

TcStatus alias(TcTensor* tensor, TcTensor** result) {
  return status_of([&] {
    Tensor twin = as_tensor(tensor_value(tensor)).alias();
    twin->counter = impl(tensor)->counter;
    twin->flags |= tensor->flags & TC_INFERENCE;
    if (tensor->flags & kTransformed || thread_state.watching_twins)
      announce_twin(Tensor(tensor), twin);
    *result = twin.leak();
  });
}

// A tensor that has a Python object is held by it, and holds it in turn.
bool has_one_owner(const TensorImpl* tensor) {
  const int32_t references = tensor->references;
  if (!tensor->object) return references == 1;
  return references == 2 && Py_REFCNT(static_cast<PyObject*>(tensor->object)) == 1;
}

int is_exclusive(TcTensor* head) {
  const TensorImpl* tensor = impl(head);
  const TensorImpl* base = tensor->base.get();
  if (tensor->flags & (TC_INTERCEPTED | TC_WRAPPER | TC_INFERENCE | kTransformed)) return false;
  if (base && (base->payload != tensor->payload || !has_one_owner(base))) return false;
  const Storage* storage = tensor->storage();
  const int32_t own = (base ? 2 : 1) + (queue_is_active && is_pending(*storage));
  return has_one_owner(tensor) && storage->references() == own && !storage->borrowed();
}

TcStatus make_empty(int32_t rank, const int64_t* shape, const int64_t* strides, int dtype,
                    TcDevice device, TcTensor** result) {
  return status_of([&] {
    const IntSpan sizes(shape, rank);
    *result = (strides ? empty_strided(sizes, {strides, rank}, Dtype(dtype), device)
                       : empty(sizes, Dtype(dtype), device))
                  .leak();
  });
}

TcStatus make_view(TcTensor* tensor, int32_t rank, const int64_t* shape, const int64_t* strides,
                   int64_t offset, int dtype, TcTensor** result) {
  return status_of([&] {
    const IntSpan sizes(shape, rank);
    const Dims steps = strides ? Dims(IntSpan(strides, rank)) : contiguous_strides(sizes);
    const Ref<Storage> storage(impl(tensor)->storage());
    *result = tensor_over(storage, Dtype(dtype), sizes, steps, offset).leak();
  });
}

TcStatus borrow(void* address, int64_t bytes, TcDevice device, void (*done)(void*), void* owner,
                TcTensor** result) {
  return status_of([&] {
    const Ref<Storage> storage = Storage::borrow(address, bytes, done, owner, device);
    *result = tensor_over(storage, Dtype::UInt8, {bytes}, {1}, 0).leak();
  });
}

TcStatus draw(void* given, TcDevice device, uint64_t count, uint64_t* seed, uint64_t* offset) {
  return status_of([&] {
    Generator& generator = generator_for(static_cast<Generator*>(given), device);
    *seed = generator.seed();
    *offset = std::exchange(generator.offset, generator.offset + count);
  });
}

TcStatus run_in_python(void* function, const TcKernelCall* call) {
  return status_of([&] {
    const Object values(PyList_New(0));
    const auto append = [&](const TcValue& value) {
      // A kernel's own ops must not go back to whoever handles the tensor's.
      const bool handled =
          value.tag == TC_TENSOR && as_tensor(value).has(TC_INTERCEPTED | kTransformed);
      const Object item = to_python(handled ? as_tensor(value).alias().value() : value);
      if (PyList_Append(values.get(), item.get())) raise_python_error();
    };
    for (uint32_t i = 0; i < call->op->argument_count; ++i) append(call->arguments[i]);
    for (uint32_t i = 0; i < call->result_count; ++i) append(tensor_value(call->results[i]));
    const Object tuple(PyList_AsTuple(values.get()));
    Object(PyObject_Call(static_cast<PyObject*>(function), tuple.get(), nullptr));
  });
}

constinit TcApi table = {
    .version = TC_ABI_VERSION,
    .last_error = [] { return last_message.c_str(); },
    .set_error = set_error,
    .find_op = find_by_signature,
    .call = call<dispatch>,
    .call_below_autograd = call<dispatch_below_autograd>,
    .release_result = [](TcValue* result) { release_result(*result); },
    .retain = [](TcTensor* tensor) { impl(tensor)->retain(); },
    .release = [](TcTensor* tensor) { impl(tensor)->release(); },
    .data =
        [](TcTensor* head, void** address) {
          return status_of([&] {
            const Tensor tensor(head);
            TC_CHECK(!tensor.device().is_meta() && !tensor.has(TC_WRAPPER),
                     "a meta tensor or a wrapper subclass has no data");
            require_one_sample(tensor, "reading data");
            finish_pending(*tensor.storage(), Access::Write);
            *address = tensor.bytes();
          });
        },
    .to_python = [](TcTensor* tensor) -> void* {
      PyObject* object = nullptr;
      if (status_of([&] { object = wrap(Tensor(tensor)); }) != TC_OK) set_python_error(last_error);
      return object;
    },
    .from_python = [](void* any) -> TcTensor* {
      auto* object = static_cast<PyObject*>(any);
      return is_tensor(object) ? unwrap(object).get() : nullptr;
    },
    .grad_enabled = []() -> int { return thread_state.grad_enabled; },
    .set_grad_enabled = [](int on) -> int { return std::exchange(thread_state.grad_enabled, on); },
    .register_autograd = register_autograd,
    .autograd_slot = [](TcTensor* tensor) { return &impl(tensor)->autograd; },
    .write_count = [](TcTensor* tensor) { return &impl(tensor)->version(); },
    .base = [](TcTensor* tensor) -> TcTensor* { return impl(tensor)->base.get(); },
    .grad = [](TcTensor* tensor) -> TcTensor* { return impl(tensor)->grad.get(); },
    .set_grad = [](TcTensor* tensor, TcTensor* grad) { impl(tensor)->grad = Tensor(grad); },
    .alias = alias,
    .is_exclusive = is_exclusive,
    .register_backend = [](int type, const TcBackend* backend) { backends[type] = backend; },
    .backend = [](int type) { return backends[type]; },
    .empty = make_empty,
    .view = make_view,
    .borrow = borrow,
    .resize =
        [](TcTensor* tensor, int32_t rank, const int64_t* shape) {
          return status_of([&] { Tensor(tensor).resize({shape, rank}); });
        },
    .draw = draw,
    .run_in_python = run_in_python,
};

}  // namespace

void bind_c_table(nanobind::module_& module) {
  rethrow_extension_error = [] { throw last_error; };
  module.attr("api") = nanobind::steal(PyCapsule_New(&table, TC_CAPSULE, nullptr));
}

}  // namespace tc::python
