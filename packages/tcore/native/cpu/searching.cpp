// Binary searches in sorted sequences.
#include "generated/searching.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/radix.h"
#include "generated/indexing.h"

namespace tc::cpu {
namespace {

constexpr int64_t kGrain = 1 << 12;
constexpr int kTogether = 8;  // searches that advance in step, to overlap their loads

// Calls found(i, position) for i in [begin, end), with the position of the first of the `length`
// sorted elements that is not before(element, values[i]).
template <class T, class Before, class Found>
void bisect(const T* sorted, int64_t length, const T* values, int64_t begin, int64_t end,
            const Before& before, const Found& found) {
  for (int64_t i = begin; i < end; i += kTogether) {
    const int count = end - i < kTogether ? end - i : kTogether;
    int64_t low[kTogether] = {};
    for (int64_t span = length; span > 0; span /= 2) {
      const int64_t probe = span / 2, skipped = span - probe;
      for (int j = 0; j < count; ++j) {
        low[j] += skipped & -int64_t(before(sorted[low[j] + probe], values[i + j]));
      }
    }
    for (int j = 0; j < count; ++j) found(i + j, low[j]);
  }
}

// The order of `sort`, in which NaN comes last, except that a NaN sought goes after all others.
constexpr auto kBelow = [](auto element, auto value) {
  return (element < value) | (value != value);
};
constexpr auto kNotAbove = [](auto element, auto value) {
  return (element <= value) | (value != value);
};

// Calls body<T>(sorted, values) on contiguous data, rounded to the dtype that they promote to.
template <class Body>
void with_common_type(const Tensor& sorted, const Tensor& values, const Body& body) {
  const TcValue operands[] = {sorted.value(), values.value()};
  const Dtype common = is_floating(sorted.dtype()) || is_floating(values.dtype())
                           ? result_type({operands, 2})
                           : promote_types(sorted.dtype(), values.dtype());
  const Dtype dtype = keyed_dtype(common, 0);
  const Tensor a = contiguous(contiguous(sorted, common), dtype);
  const Tensor b = contiguous(contiguous(values, common), dtype);
  with_type<kKeyedDtypes>(dtype, [&]<class T>() { body(a.data<T>(), b.data<T>()); });
}

}  // namespace

void searchsorted(const Tensor& sequence, const Tensor& input, bool out_int32, bool right,
                  std::optional<std::string_view> side, const Tensor& sorter,
                  const Tensor& result) {
  Tensor ordered = sequence;
  if (sorter) {
    ordered = empty(sequence.shape(), sequence.dtype());
    gather(sequence, -1, sorter, false, ordered);
  }
  right |= side == "right";
  const int64_t length = sequence.size(-1);
  const int64_t per_row = sequence.rank() == 1 ? input.numel() : input.size(-1);
  const auto store = [out_int32, out = result.bytes()](int64_t i, int64_t position) {
    if (out_int32) {
      reinterpret_cast<int32_t*>(out)[i] = position;
    } else {
      reinterpret_cast<int64_t*>(out)[i] = position;
    }
  };
  with_common_type(ordered, input, [&](const auto* sorted, const auto* values) {
    parallel_for(input.numel(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin / per_row; begin < end; ++row) {
        const int64_t stop = (row + 1) * per_row < end ? (row + 1) * per_row : end;
        right ? bisect(sorted + row * length, length, values, begin, stop, kNotAbove, store)
              : bisect(sorted + row * length, length, values, begin, stop, kBelow, store);
        begin = stop;
      }
    });
  });
}

void is_among(const Tensor& input, const Tensor& sequence, bool invert, const Tensor& result) {
  const int64_t length = sequence.numel();
  bool* const out = result.data<bool>();
  with_common_type(sequence, input, [&](const auto* sorted, const auto* values) {
    parallel_for(input.numel(), kGrain, [&](int64_t begin, int64_t end) {
      bisect(sorted, length, values, begin, end, kBelow, [=](int64_t i, int64_t position) {
        out[i] = (position < length && sorted[position] == values[i]) != invert;
      });
    });
  });
}

}  // namespace tc::cpu
