// Header-only C++ over the C table in abi.h, for extensions that link to no tcore symbol.
//
//   tc::ext::connect("mine");  // once, when the module is imported
//   static tc::ext::Op tanh("tanh(Tensor input) -> Tensor");
//   tc::ext::Tensor y = tanh({x.value()});
#pragma once

#include <Python.h>

#include <string>
#include <utility>

#include "tcore/value.hpp"

namespace tc::ext {

// Hidden, so that each extension has its own.
[[gnu::visibility("hidden")]] inline const TcApi* api = nullptr;

// With TC_PYTHON_ERROR the message is empty, and Python's error indicator is set.
struct Error {
  TcStatus status;
  std::string message;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(TcStatus status, std::string message = {}) {
  throw Error{status, std::move(message)};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void rethrow(TcStatus status) {
  fail(status, status == TC_PYTHON_ERROR ? "" : api->last_error());
}

inline void check(TcStatus status) {
  if (status != TC_OK) [[unlikely]] {
    rethrow(status);
  }
}

// Runs `body` inside a function that tcore calls, where no exception may escape.
template <class Body>
TcStatus guarded(Body&& body) noexcept {
  try {
    body();
    return TC_OK;
  } catch (const Error& error) {
    return api->set_error(error.status, error.message.c_str());
  } catch (const std::exception& error) {
    return api->set_error(TC_RUNTIME_ERROR, error.what());
  }
}

inline void set_python_error(const Error& error) {
  if (error.status == TC_PYTHON_ERROR) return;
  PyObject* const types[] = {PyExc_RuntimeError, PyExc_ValueError, PyExc_TypeError,
                             PyExc_IndexError, PyExc_NotImplementedError};
  PyErr_SetString(types[error.status - TC_RUNTIME_ERROR], error.message.c_str());
}

// Imports tcore and reads its table. Fails with ImportError if that is older than `needed`.
inline void connect(const char* extension, uint32_t needed = TC_ABI_VERSION) {
  const auto* table = static_cast<const TcApi*>(PyCapsule_Import(TC_CAPSULE, 0));
  if (!table) fail(TC_PYTHON_ERROR);
  if (table->version < needed) {
    PyErr_Format(PyExc_ImportError,
                 "%s needs version %u of tcore's C interface, and the installed tcore has "
                 "version %u: upgrade tcore",
                 extension, needed, table->version);
    fail(TC_PYTHON_ERROR);
  }
  api = table;
}

inline IntSpan shape_of(const TcTensor* tensor) { return {tensor->shape, tensor->rank}; }
inline IntSpan strides_of(const TcTensor* tensor) { return {tensor->strides, tensor->rank}; }
inline Dtype dtype_of(const TcTensor* tensor) { return static_cast<Dtype>(tensor->dtype); }
inline int64_t count_of(IntSpan shape) {
  uint64_t count = 1;
  for (int64_t size : shape) count *= size;
  return static_cast<int64_t>(count);
}

// A counted handle, which may be null.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(TcTensor* borrowed) : tensor_(borrowed) {
    if (tensor_) api->retain(tensor_);
  }
  static Tensor adopt(TcTensor* owned) {
    Tensor handle;
    handle.tensor_ = owned;
    return handle;
  }
  Tensor(const Tensor& other) : Tensor(other.tensor_) {}
  Tensor(Tensor&& other) noexcept : tensor_(other.leak()) {}
  Tensor& operator=(Tensor other) noexcept {
    std::swap(tensor_, other.tensor_);
    return *this;
  }
  ~Tensor() {
    if (tensor_) api->release(tensor_);
  }

  TcTensor* get() const { return tensor_; }
  TcTensor* operator->() const { return tensor_; }
  explicit operator bool() const { return tensor_ != nullptr; }
  TcTensor* leak() { return std::exchange(tensor_, nullptr); }
  TcValue value() const { return tensor_value(tensor_); }

  IntSpan shape() const { return shape_of(tensor_); }
  IntSpan strides() const { return strides_of(tensor_); }
  Dtype dtype() const { return dtype_of(tensor_); }
  Device device() const { return tensor_->device; }
  template <class T>
  T* data() const {
    void* address = nullptr;
    check(api->data(tensor_, &address));
    return static_cast<T*>(address);
  }

 private:
  TcTensor* tensor_ = nullptr;
};

// An op of tcore, looked up by its whole signature on first use.
class Op {
 public:
  constexpr Op(const char* signature) : signature_(signature) {}

  const TcOp* get() { return op_ ? op_ : resolve(); }

  // For an op whose one result is a tensor. It takes every argument, defaults included.
  Tensor operator()(std::initializer_list<TcValue> arguments) {
    const TcOp* op = get();
    if (arguments.size() != op->argument_count || op->result_count != 1) {
      fail(TC_TYPE_ERROR, std::string("this call does not fit the signature ") + signature_);
    }
    TcValue result;
    check(api->call(op, arguments.begin(), &result));
    return Tensor::adopt(result.tensor);
  }

 private:
  [[gnu::cold, gnu::noinline]] const TcOp* resolve() {
    op_ = api->find_op(signature_);
    if (op_) return op_;
    fail(TC_NOT_IMPLEMENTED_ERROR,
         std::string("the installed tcore has no op ") + signature_ + ": upgrade tcore");
  }

  const char* signature_;
  const TcOp* op_ = nullptr;
};

// Sets the thread's grad mode for its lifetime.
class GradMode {
 public:
  explicit GradMode(bool enabled) : before_(api->set_grad_enabled(enabled)) {}
  GradMode(const GradMode&) = delete;
  ~GradMode() { api->set_grad_enabled(before_); }

 private:
  int before_;
};

}  // namespace tc::ext
