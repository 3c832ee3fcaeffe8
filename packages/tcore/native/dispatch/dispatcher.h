// The path of one call: autocast, transforms, composites, autograd, dispatch modes, kernel.
#pragma once

#include <type_traits>

#include "dispatch/call.h"

namespace tc {

// A tensor flag beyond those of TcTensorFlag: its calls go to the handler of function transforms.
constexpr uint32_t kTransformed = 1u << 31;

struct ThreadState {
  bool grad_enabled = true;
  bool inference = false;
  bool below_autograd = false;  // inside __torch_dispatch__
  bool subclasses_off = false;  // __torch_function__ of subclasses
  bool functions_off = false;   // and of modes too
  bool transforming = false;    // every call goes to the handler of function transforms
  bool watching_twins = false;  // and it hears of every alias that autograd saves
  bool lazy = false;            // large pointwise ops are queued; see queue.h
  uint8_t autocast = 0;         // a bit for each TcDeviceType on which it is on
  void* stand_in = nullptr;     // a Python callable that a transform runs in place of the kernel
  int32_t function_modes = 0;
  int32_t dispatch_modes = 0;
};
extern constinit thread_local ThreadState thread_state;

// The parts of dispatch that live in Python or in tautograd.
struct Layers {
  void (*load_autograd)();  // sets `record`, or raises
  void (*record)(const Op& op, const TcValue* arguments, TcValue* results);
  void (*intercept)(const Op& op, const TcValue* arguments, TcValue* results);
  void (*run_body)(const Op& op, const TcValue* arguments, TcValue* results);
  void (*transform)(const Op& op, const TcValue* arguments, TcValue* results);
  void (*run_stand_in)(const Op& op, const TcValue* arguments, TcValue* results);
};
inline Layers layers;

// In the order that a call tries them.
Span<const Op*> overloads_of(const char* name);

// The caller owns the results. When these throw, none is set.
void dispatch(const Op& op, const TcValue* arguments, TcValue* results);
void dispatch_below_transforms(const Op& op, const TcValue* arguments, TcValue* results);
void dispatch_below_autograd(const Op& op, const TcValue* arguments, TcValue* results);

// Whether the op can be run as calls to other ops, which `run_composite` does.
bool decomposes(const Op& op);
void run_composite(const Op& op, const TcValue* arguments, TcValue* results);

// Whether a view of `source` can skip the dispatcher, because no layer would see the call.
bool is_unobserved(const Tensor& source);
// Notes that `view` shows the memory of `source`.
void mark_view(const Tensor& view, const Tensor& source);

// Sets a variable until the end of the scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  ~Scoped() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

class Results {
 public:
  explicit Results(const Op& op) : count_(op.result_count) {
    for (uint32_t i = 0; i < count_; ++i) values_[i] = none_value();
  }
  Results(const Results&) = delete;
  ~Results() {
    for (uint32_t i = 0; i < count_; ++i) {
      if (values_[i].tag != TC_NONE) release_result(values_[i]);
    }
  }
  TcValue* data() { return values_; }
  TcValue take(int i) { return std::exchange(values_[i], none_value()); }
  Tensor take_tensor(int i = 0) { return Tensor::adopt(static_cast<TensorImpl*>(take(i).tensor)); }

 private:
  uint32_t count_;
  TcValue values_[TC_MAX_RESULTS];
};

// An argument of NamedOp, converted from the C++ value that it borrows.
struct Boxed : TcValue {
  Boxed(const TcValue& value) : TcValue(value) {}
  Boxed(std::nullopt_t) : TcValue(none_value()) {}
  Boxed(const Tensor& tensor) : TcValue(tensor.value()) {}
  Boxed(const Scalar& number) : TcValue(number.value()) {}
  template <class T>
    requires std::is_integral_v<T>
  Boxed(T number) : TcValue(std::is_same_v<T, bool> ? bool_value(number) : int_value(number)) {}
  Boxed(double number) : TcValue(double_value(number)) {}
  Boxed(const char* text) : TcValue(string_value(text)) {}
  Boxed(IntSpan items) : TcValue(ints_value(items)) {}
  Boxed(const Dims& items) : TcValue(ints_value(items)) {}
  Boxed(TensorSpan items)
      : TcValue(tensors_value({reinterpret_cast<TcTensor* const*>(items.data()), items.size()})) {}
  Boxed(Dtype dtype) : TcValue(dtype_value(dtype)) {}
  Boxed(Device device) : TcValue(device_value(device)) {}
  Boxed(MemoryFormat format) : TcValue(format_value(format)) {}
  template <class T>
  Boxed(const std::optional<T>& maybe) : TcValue(maybe ? Boxed(*maybe) : Boxed(std::nullopt)) {}
};

// Calls an op with one tensor result through the dispatcher. Arguments left off take defaults:
//   static NamedOp select("select", "int");  Tensor row = select({matrix, 0, index});
class NamedOp {
 public:
  constexpr explicit NamedOp(const char* name, const char* overload = "default")
      : name_(name), overload_(overload) {}
  const Op& get() { return op_ ? *op_ : resolve(); }
  // Fills `values` with the arguments and then the defaults.
  void complete(std::initializer_list<Boxed> arguments, TcValue* values);
  Tensor operator()(std::initializer_list<Boxed> arguments);

 private:
  const Op& resolve();

  const char* name_;
  const char* overload_;
  const Op* op_ = nullptr;
};

}  // namespace tc
