#include "shapes/joining.h"

#include "generated/joining.h"
#include "generated/reshaping.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"

namespace tc {

std::vector<Tensor> with_last_dim(TensorSpan tensors) {
  std::vector<Tensor> views;
  views.reserve(tensors.size());
  for (const Tensor& tensor : tensors) views.push_back(shapes::unsqueeze(tensor, -1));
  return views;
}

}  // namespace tc

namespace tc::shapes {

Tensor cat(TensorSpan tensors, int64_t dim) {
  TC_CHECK_AS(VALUE, !tensors.empty(), "expected at least one tensor, but the list is empty");
  Dtype dtype = tensors[0].dtype();
  const Device device = tensors[0].device();
  MemoryFormat format = tensors[0].suggested_format();
  int64_t first = -1;
  for (int64_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    TC_CHECK(tensor.rank() > 0, "tensor ", i, " is 0-d, so it has no dimension to join along");
    TC_CHECK(tensor.device() == device, "tensor 0 is on ", device, ", but tensor ", i, " is on ",
             tensor.device());
    if (tensor.dtype() != dtype) dtype = promote_types(dtype, tensor.dtype());
    if (format != MemoryFormat::Contiguous && tensor.suggested_format() != format) {
      format = MemoryFormat::Contiguous;
    }
    if (first < 0 && !is_placeholder(tensor)) first = i;
  }
  if (first < 0) return empty({0}, dtype, device);

  dim = wrap_dim(dim, tensors[first].rank());
  Dims shape(tensors[first].shape());
  for (int64_t i = first + 1; i < tensors.size(); ++i) {
    const Tensor& tensor = tensors[i];
    if (is_placeholder(tensor)) continue;
    bool fits = tensor.rank() == shape.size();
    for (int64_t d = 0; fits && d < shape.size(); ++d)
      fits = d == dim || tensor.size(d) == shape[d];
    TC_CHECK(fits, "the shapes must be equal except in dimension ", dim, ", but tensor ", first,
             " is ", tensors[first].shape(), " and tensor ", i, " is ", tensor.shape());
    TC_CHECK(!__builtin_add_overflow(shape[dim], tensor.size(dim), &shape[dim]),
             "the total size of dimension ", dim, " overflows 64 bits");
  }
  return format == MemoryFormat::Contiguous ? empty(shape, dtype, device)
                                            : empty(shape, dtype, device, format);
}

Tensor stack(TensorSpan tensors, int64_t dim) {
  TC_CHECK(!tensors.empty(), "expected at least one tensor, but the list is empty");
  for (int64_t i = 1; i < tensors.size(); ++i) {
    TC_CHECK(tensors[i].shape() == tensors[0].shape(), "the shapes must be equal, but tensor 0 is ",
             tensors[0].shape(), " and tensor ", i, " is ", tensors[i].shape());
  }
  dim = wrap_dim(dim, tensors[0].rank() + 1);
  if (dim == tensors[0].rank()) return cat(with_last_dim(tensors), dim);
  // Before an existing dimension, a stack is a cat with that dimension split in two.
  Dims shape(tensors[0].shape());
  shape.insert(dim, tensors.size());
  return view(cat(tensors, dim), shape);
}

std::vector<Tensor> cat_backward(const Tensor& grad, IntSpan sizes, IntSpan ranks, int64_t dim) {
  TC_CHECK(sizes.size() == ranks.size(), "the sizes ", sizes, " and the ranks ", ranks,
           " differ in length");
  dim = is_placeholder(grad) ? 0 : existing_dim(grad, dim, TC_RUNTIME_ERROR);
  std::vector<Tensor> parts;
  parts.reserve(sizes.size());
  int64_t start = 0;
  for (int64_t i = 0; i < sizes.size(); ++i) {
    if (ranks[i] != grad.rank() || is_placeholder(grad)) {
      parts.push_back(grad.view({0}, {1}, grad.offset()));
      continue;
    }
    TC_CHECK(sizes[i] >= 0 && sizes[i] <= grad.size(dim) - start, "the sizes ", sizes,
             " do not fit dimension ", dim, " of ", grad.shape());
    parts.push_back(narrowed(grad, dim, start, sizes[i]));
    start += sizes[i];
  }
  return parts;
}

}  // namespace tc::shapes
