#include "tensor/geometry.h"

namespace tc {
namespace {

int64_t at_least_one(int64_t size) { return size > 1 ? size : 1; }

// `order` lists the dimensions from the fastest to the slowest.
Dims strides_for(IntSpan shape, IntSpan order) {
  Dims strides(shape.size());
  int64_t step = 1;
  for (int64_t i = 0; i < order.size(); ++i) {
    strides[order[i]] = step;
    const bool overflows = __builtin_mul_overflow(step, at_least_one(shape[order[i]]), &step);
    TC_CHECK(!overflows || i + 1 == order.size(), "the strides of shape ", shape,
             " overflow 64 bits");
  }
  return strides;
}

Dims last_to_first(int64_t rank) {
  Dims order(rank);
  for (int64_t i = 0; i < rank; ++i) order[i] = rank - 1 - i;
  return order;
}

}  // namespace

int64_t count_elements(IntSpan shape) {
  int64_t count = 1;
  bool overflows = false, has_zero = false;
  for (const int64_t size : shape) {
    TC_CHECK(size >= 0, "the shape ", shape, " has the negative size ", size);
    overflows |= __builtin_mul_overflow(count, size, &count);
    has_zero |= size == 0;
  }
  TC_CHECK(has_zero || !overflows, "the element count of shape ", shape, " overflows 64 bits");
  return count;
}

Dims contiguous_strides(IntSpan shape) {
  Dims strides(shape.size(), 1);
  for (int64_t d = shape.size() - 1; d > 0; --d) {
    TC_CHECK(!__builtin_mul_overflow(strides[d], at_least_one(shape[d]), &strides[d - 1]),
             "the strides of shape ", shape, " overflow 64 bits");
  }
  return strides;
}

Dims strides_in(MemoryFormat format, IntSpan shape) {
  if (format == MemoryFormat::Contiguous) return contiguous_strides(shape);
  TC_CHECK(format != MemoryFormat::Preserve, "there is no layout here for ", format, " to keep");
  const int64_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  TC_CHECK(shape.size() == rank, format, " needs ", rank, " dimensions, but the shape is ", shape);
  Dims order = last_to_first(rank);
  order.erase(rank - 2);
  order.insert(0, 1);
  return strides_for(shape, order);
}

Dims dense_strides_like(IntSpan shape, IntSpan strides) {
  // An insertion sort, because a stride of zero says nothing about the order.
  Dims order = last_to_first(shape.size());
  for (int64_t i = 1; i < order.size(); ++i) {
    int64_t moving = i;
    for (int64_t j = i - 1; j >= 0; --j) {
      const int64_t a = order[j], b = order[moving];
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (strides[a] < strides[b]) break;
      if (strides[a] > strides[b] || shape[a] > shape[b]) {
        std::swap(order[j], order[moving]);
        moving = j;
      }
    }
  }
  return strides_for(shape, order);
}

int64_t bytes_reached(IntSpan shape, IntSpan strides, int64_t offset, int64_t itemsize) {
  TC_CHECK(shape.size() == strides.size(), "the shape ", shape, " and the strides ", strides,
           " differ in length");
  TC_CHECK(offset >= 0, "the storage offset ", offset, " is negative");
  for (const int64_t stride : strides) {
    TC_CHECK(stride >= 0, "the strides ", strides, " include a negative one");
  }
  if (count_elements(shape) == 0) return 0;
  int64_t end = 0, span = 0;
  bool overflows = __builtin_add_overflow(offset, 1, &end);
  for (int64_t d = 0; d < shape.size(); ++d) {
    overflows |= __builtin_mul_overflow(shape[d] - 1, strides[d], &span);
    overflows |= __builtin_add_overflow(end, span, &end);
  }
  overflows |= __builtin_mul_overflow(end, itemsize, &end);
  TC_CHECK(!overflows, "the size in bytes of shape ", shape, " with strides ", strides,
           " overflows 64 bits");
  return end;
}

uint64_t dim_mask(IntSpan dims, int64_t rank) {
  uint64_t mask = 0;
  for (const int64_t dim : dims) {
    const uint64_t bit = uint64_t{1} << wrap_dim(dim, rank);
    TC_CHECK(!(mask & bit), "dimension ", wrap_dim(dim, rank), " is repeated in ", dims);
    mask |= bit;
  }
  return mask;
}

Dims broadcast_shapes(IntSpan a, IntSpan b) {
  const IntSpan shorter = a.size() < b.size() ? a : b;
  Dims shape(a.size() < b.size() ? b : a);
  for (int64_t i = 0, d = shape.size() - shorter.size(); i < shorter.size(); ++i, ++d) {
    if (shorter[i] == 1) continue;
    TC_CHECK(shape[d] == shorter[i] || shape[d] == 1, "cannot broadcast ", a, " with ", b,
             ": in dimension ", d, " the sizes ", a[d - shape.size() + a.size()], " and ",
             b[d - shape.size() + b.size()], " differ and neither is 1");
    shape[d] = shorter[i];
  }
  return shape;
}

Dims broadcast_strides(const Tensor& tensor, IntSpan shape) {
  const int64_t added = shape.size() - tensor.rank();
  TC_CHECK(added >= 0, "cannot broadcast ", tensor.shape(), " to the lower rank of ", shape);
  Dims strides(shape.size());
  for (int64_t d = 0; d < tensor.rank(); ++d) {
    const bool equal = tensor.size(d) == shape[added + d];
    TC_CHECK(equal || tensor.size(d) == 1, "cannot broadcast ", tensor.shape(), " to ", shape,
             ": the size ", tensor.size(d), " is neither 1 nor ", shape[added + d]);
    strides[added + d] = equal ? tensor.stride(d) : 0;
  }
  return strides;
}

Overlap overlap(const Tensor& a, const Tensor& b) {
  // Two storages can hold the same memory only if one of them is borrowed.
  if (a.storage() != b.storage() && !a.storage()->borrowed() && !b.storage()->borrowed()) {
    return Overlap::None;
  }
  if (!a.numel() || !b.numel() || a.device().is_meta() || a.device() != b.device()) {
    return Overlap::None;
  }
  const auto end = [](const Tensor& t) {
    return t.bytes() + bytes_reached(t.shape(), t.strides(), 0, t.itemsize());
  };
  bool same = a.bytes() == b.bytes() && a.itemsize() == b.itemsize() && a.shape() == b.shape();
  for (int64_t d = 0; same && d < a.rank(); ++d)
    same = a.size(d) == 1 || a.stride(d) == b.stride(d);
  if (same) return Overlap::Same;
  return a.bytes() < end(b) && b.bytes() < end(a) ? Overlap::Possible : Overlap::None;
}

void check_writable(const Tensor& target) {
  if (target.is_contiguous()) return;
  for (int64_t d = 0; d < target.rank(); ++d) {
    TC_CHECK(target.stride(d) != 0 || target.size(d) < 2, "cannot write to a tensor of shape ",
             target.shape(), " and strides ", target.strides(),
             ": its elements overlap in one memory location; clone it first");
  }
}

}  // namespace tc
