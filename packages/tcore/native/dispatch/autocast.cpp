#include "dispatch/autocast.h"

#include <unordered_map>

namespace tc {

constinit thread_local AutocastSettings autocast_settings;

namespace {

// The meta device follows CUDA, so that its rules can be tested with no GPU.
CastRule rule_of(const Op& op, int device_type) {
  static const std::vector<CastRules> by_index = [] {
    std::vector<CastRules> rules(all_ops().size());
    for (const CastRules& row : listed_cast_rules()) {
      rules[find_op(row.name, row.overload)->index] = row;
    }
    return rules;
  }();
  return device_type == TC_CPU ? by_index[op.index].cpu : by_index[op.index].cuda;
}

bool is_eligible(const Tensor& tensor, int device_type) {
  const Dtype dtype = tensor.dtype();
  return tensor.device().type == device_type &&
         (dtype == Dtype::Float32 || dtype == Dtype::Float16 || dtype == Dtype::BFloat16);
}

Tensor cast(const Tensor& tensor, Dtype dtype) {
  static NamedOp to_copy("_to_copy");
  return to_copy({tensor, dtype});
}

// Everything that changes when a tensor's values do. The storage is held by a CachedCast.
struct Stamp {
  const Storage* storage;
  int64_t offset;
  uint64_t unversioned;
  uint32_t version, storage_version;

  explicit Stamp(const Tensor& tensor)
      : storage(tensor.storage()),
        offset(tensor.offset()),
        unversioned(unversioned_writes),
        version(tensor->version()),
        storage_version(storage->version) {}
  bool operator==(const Stamp&) const = default;
};

struct CachedCast {
  Tensor weight, window, result;
  Stamp weight_stamp, result_stamp;

  bool serves(Dtype dtype) const {
    return result.dtype() == dtype && result.requires_grad() == thread_state.grad_enabled &&
           result.has(TC_INFERENCE) == thread_state.inference && weight_stamp == Stamp(weight) &&
           result_stamp == Stamp(result) && window.shape() == weight.shape() &&
           window.strides() == weight.strides();
  }
};

// A pointer, because a thread's destructors run without the GIL.
using Cache = std::unordered_map<const TensorImpl*, CachedCast>;
constinit thread_local Cache* cache = nullptr;

// Only weights are worth keeping. Memory that NumPy, DLPack or another process can reach is not
// resizable, and its writes are not counted. Modes and transforms must see every cast.
bool is_cacheable(const Tensor& tensor) {
  constexpr uint32_t kind = TC_REQUIRES_GRAD | TC_HAS_HISTORY | TC_INTERCEPTED | kTransformed;
  return autocast_settings.caching && autocast_settings.depth > 0 &&
         (tensor->flags & kind) == TC_REQUIRES_GRAD && !tensor->base &&
         tensor.dtype() == Dtype::Float32 && tensor.storage()->resizable() &&
         !thread_state.transforming && !thread_state.dispatch_modes;
}

}  // namespace

Tensor cast_with_cache(const Tensor& tensor, Dtype dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (!is_cacheable(tensor)) return cast(tensor, dtype);
  if (cache) {
    const auto found = cache->find(tensor.get());
    if (found != cache->end() && found->second.serves(dtype)) return found->second.result;
  }
  const Stamp before(tensor);
  Tensor result = cast(tensor, dtype);
  if (!cache) cache = new Cache;
  // Freeing a tensor can run Python code, so the old entry goes only once the table is whole.
  const auto old = cache->extract(tensor.get());
  cache->emplace(tensor.get(), CachedCast{tensor, tensor.alias(), result, before, Stamp(result)});
  return result;
}

void clear_cast_cache() { delete std::exchange(cache, nullptr); }

CastCall::CastCall(const Op& op, const TcValue* arguments)
    : enabled_(thread_state.autocast, thread_state.autocast) {
  std::memcpy(values_, arguments, op.argument_count * sizeof(TcValue));
  int type = TC_CPU;
  for_each_tensor(arguments, op.tensor_arguments, [&](const Tensor& tensor) {
    if (!tensor.device().is_cpu()) type = tensor.device().type;
  });
  const CastRule rule = thread_state.autocast >> type & 1 ? rule_of(op, type) : CastRule::None;
  if (rule == CastRule::Inner) return;
  thread_state.autocast = 0;
  if (rule == CastRule::None) return;
  TC_CHECK(rule != CastRule::Refuse, "it is unsafe to autocast, because its gradient overflows",
           " float16: use its version with logits, or switch autocast off around it");

  Dtype dtype = rule == CastRule::Float32 ? Dtype::Float32 : autocast_settings.lower[type];
  if (rule == CastRule::Widest) {
    for_each_tensor(arguments, op.tensor_arguments, [&](const Tensor& tensor) {
      if (is_eligible(tensor, type) && tensor.dtype() != dtype) dtype = Dtype::Float32;
    });
  }
  // An op that takes a dtype widens by itself, with no copy, and obeys one that is given.
  for (uint32_t i = 1; rule == CastRule::Float32 && i < op.argument_count; ++i) {
    if (op.arguments[i].type != Type::Dtype || values_[0].tag != TC_TENSOR) continue;
    if (values_[i].tag == TC_NONE && is_eligible(as_tensor(values_[0]), type)) {
      values_[i] = dtype_value(dtype);
    }
    return;
  }
  cast_all(op, type, dtype);
}

void CastCall::cast_all(const Op& op, int device_type, Dtype dtype) {
  size_t count = 0;  // lists will point into `casts_`, so it must not move
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    count += values_[i].tag == TC_TENSOR_LIST ? values_[i].size : values_[i].tag == TC_TENSOR;
  }
  casts_.reserve(count);
  const auto add = [&](const Tensor& tensor) {
    const bool wanted = tensor && is_eligible(tensor, device_type);
    casts_.push_back(wanted ? cast_with_cache(tensor, dtype) : tensor);
  };
  for (uint32_t i = 0; i < op.argument_count; ++i) {
    TcValue& value = values_[i];
    if (value.tag == TC_TENSOR) {
      add(as_tensor(value));
      value = casts_.back().value();
    } else if (value.tag == TC_TENSOR_LIST) {
      const Tensor* const first = casts_.data() + casts_.size();
      for (const Tensor& tensor : as_tensors(value)) add(tensor);
      value = Boxed(TensorSpan(first, value.size));
    }
  }
}

}  // namespace tc
