// The dispatcher's layer for mixed precision: it casts the arguments of an op by the op's rule.
#pragma once

#include "dispatch/dispatcher.h"

namespace tc {

// What the schema's `autocast` key says for one type of device.
enum class CastRule : uint8_t { None, Lower, Float32, Widest, Inner, Refuse };

struct CastRules {
  const char* name;
  const char* overload;
  CastRule cpu, cuda;
};
// Generated: the ops that have a rule.
Span<CastRules> listed_cast_rules();

// Of the calling thread. `thread_state.autocast` says for which types of device it is on.
struct AutocastSettings {
  Dtype lower[3] = {Dtype::BFloat16, Dtype::Float16, Dtype::Float16};  // by TcDeviceType
  bool caching = true;
  int32_t depth = 0;  // of open blocks; casts are cached only inside one
};
extern constinit thread_local AutocastSettings autocast_settings;

// Counts writes that the version of a storage misses, such as those through `x.data`.
inline uint64_t unversioned_writes = 0;

// Casts a tensor, or finds the cast that was made when it last had the same contents.
Tensor cast_with_cache(const Tensor& tensor, Dtype dtype);
void clear_cast_cache();

// The arguments of one call, as its rule wants them. While this lives autocast is off, unless the
// rule leaves the casts to the ops inside a composite.
class CastCall {
 public:
  CastCall(const Op& op, const TcValue* arguments);
  const TcValue* arguments() const { return values_; }

 private:
  void cast_all(const Op& op, int device_type, Dtype dtype);

  Scoped<uint8_t> enabled_;
  TcValue values_[TC_MAX_ARGUMENTS];
  std::vector<Tensor> casts_;
};

}  // namespace tc
