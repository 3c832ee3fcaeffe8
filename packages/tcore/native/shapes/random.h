// The integers that random_ draws from, which its rule checks and its kernels use.
#pragma once

#include <optional>

#include "tensor/dtype.h"

namespace tc::shapes {

struct IntegerRange {
  int64_t first;
  uint64_t count;  // 0 stands for 2^64
};

// [from, to), or with no `to` up to the largest integer before which `dtype` skips none. For a
// floating dtype, the ends move inwards so that no draw is rounded out of the range.
IntegerRange integer_range(Dtype dtype, int64_t from, std::optional<int64_t> to);

}  // namespace tc::shapes
