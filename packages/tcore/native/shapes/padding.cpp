#include "shapes/padding.h"

#include "generated/arranging.h"
#include "tensor/geometry.h"

namespace tc {

Border border_named(std::string_view mode) {
  if (mode == "reflect") return Border::Reflect;
  if (mode == "replicate") return Border::Replicate;
  TC_CHECK_AS(NOT_IMPLEMENTED, mode == "circular", "the mode '", mode,
              "' is none of constant, reflect, replicate and circular");
  return Border::Circular;
}

}  // namespace tc

namespace tc::shapes {
namespace {

Dims padded_shape(IntSpan inner, IntSpan pad) {
  TC_CHECK(pad.size() % 2 == 0, "the widths ", pad, " must come in pairs");
  TC_CHECK(pad.size() / 2 <= inner.size(), "the widths ", pad, " are for ", pad.size() / 2,
           " dimensions, but the shape is ", inner);
  Dims shape(inner);
  for (int64_t i = 0; i < pad.size(); ++i) {
    int64_t& size = shape[inner.size() - 1 - i / 2];
    TC_CHECK(!__builtin_add_overflow(size, pad[i], &size), "padding ", inner, " by ", pad,
             " overflows 64 bits");
  }
  return shape;
}

// The size of the dimension that pad[i] and pad[i + 1] are for, once negative widths are cropped.
int64_t cropped_size(IntSpan inner, IntSpan pad, int64_t i) {
  int64_t size = inner[inner.size() - 1 - i / 2];
  for (const int64_t width : pad.from(i).first(2)) {
    TC_CHECK(width >= -size, "the widths ", pad, " crop more than the shape ", inner, " has");
    if (width < 0) size += width;
  }
  return size;
}

Dims bordered_shape(IntSpan inner, IntSpan pad, std::string_view mode) {
  const Dims shape = padded_shape(inner, pad);
  const Border border = border_named(mode);
  const int64_t count = pad.size() / 2, leading = inner.size() - count;
  TC_CHECK_AS(NOT_IMPLEMENTED, count >= 1 && count <= 3 && leading >= 1 && leading <= 2,
              "the mode '", mode, "' pads one to three dimensions after the channels and an ",
              "optional batch, but got the widths ", pad, " for the shape ", inner);
  TC_CHECK(border == Border::Circular || count_elements(inner.last(count + 1)) > 0,
           "only the batch may be empty, but the shape is ", inner);
  for (int64_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = inner.size() - 1 - i / 2,
                  widest = pad[i] > pad[i + 1] ? pad[i] : pad[i + 1];
    if (border == Border::Circular) {
      const int64_t kept = cropped_size(inner, pad, i);
      TC_CHECK(widest <= kept, "to wrap around, the width ", widest, " must not exceed ", kept);
    } else {
      TC_CHECK(shape[dim] > 0, "the widths ", pad, " crop all of dimension ", dim, " of ", inner);
      TC_CHECK(border != Border::Reflect || widest < inner[dim], "to reflect, the width ", widest,
               " must be below ", inner[dim]);
    }
  }
  return shape;
}

MemoryFormat bordered_format(const Tensor& source, IntSpan pad, std::string_view mode) {
  const bool keeps_format = mode != "circular" && source.rank() == pad.size() / 2 + 2;
  return keeps_format ? source.suggested_format() : MemoryFormat::Contiguous;
}

}  // namespace

Tensor constant_pad(const Tensor& input, IntSpan pad, Scalar value) {
  const Dims shape = padded_shape(input.shape(), pad);
  value.check_fits(input.dtype());
  bool only_crops = true;
  for (int64_t i = 0; i < pad.size(); i += 2) {
    only_crops &= cropped_size(input.shape(), pad, i) == shape[input.rank() - 1 - i / 2];
  }
  if (!only_crops) return empty(shape, input.dtype(), input.device(), input.suggested_format());
  return empty_like(input.view(shape, input.strides(), 0), input.dtype(), input.device());
}

Tensor border_pad(const Tensor& input, IntSpan pad, std::string_view mode) {
  const Dims shape = bordered_shape(input.shape(), pad, mode);
  return empty(shape, input.dtype(), input.device(), bordered_format(input, pad, mode));
}

Tensor border_pad_backward(const Tensor& grad, IntSpan input_sizes, IntSpan pad,
                           std::string_view mode) {
  count_elements(input_sizes);
  check_dtype(grad.dtype(), kFloating | kComplex);
  const Dims shape = bordered_shape(input_sizes, pad, mode);
  TC_CHECK(grad.shape() == shape, "the gradient must have shape ", shape, ", not ", grad.shape());
  return empty(input_sizes, grad.dtype(), grad.device(), bordered_format(grad, pad, mode));
}

}  // namespace tc::shapes
