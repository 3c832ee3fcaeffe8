#include "shapes/patches.h"

#include "generated/patches.h"
#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

constexpr DtypeSet kSupported = kBool | kFloating | kComplex;

int64_t setting(const char* name, IntSpan values, int axis, int64_t least) {
  TC_CHECK(values.size() == 2, name, " must be one integer or two, but it is ", values);
  TC_CHECK(values[axis] >= least && values[axis] <= INT32_MAX, name, " must be from ", least,
           " to ", INT32_MAX, ", but it is ", values);
  return values[axis];
}

// The batch, if there is one.
Dims batch_of(const Tensor& input, int64_t rank) {
  TC_CHECK((input.rank() == rank || input.rank() == rank + 1) &&
               count_elements(input.shape().last(rank)) > 0,
           "the input needs ", rank, " dimensions that are not empty, after an optional batch, ",
           "but its shape is ", input.shape());
  return input.shape().first(input.rank() - rank);
}

}  // namespace

PoolAxes patch_axes(IntSpan image, IntSpan kernel, IntSpan dilation, IntSpan padding,
                    IntSpan stride) {
  PoolAxes axes;
  for (int i = 0; i < 2; ++i) {
    PoolAxis axis{setting("the image's size", image, i, 0), 0,
                  setting("kernel_size", kernel, i, 1),     setting("stride", stride, i, 1),
                  setting("padding", padding, i, 0),        setting("dilation", dilation, i, 1)};
    const int64_t room = axis.input + 2 * axis.padding - (axis.kernel - 1) * axis.dilation - 1;
    TC_CHECK(room >= 0, "a window of ", kernel, " with dilation ", dilation,
             " does not fit in an image of ", image, " with padding ", padding);
    axis.output = room / axis.stride + 1;
    axes.push_back(axis);
  }
  return axes;
}

Tensor im2col(const Tensor& input, IntSpan kernel, IntSpan dilation, IntSpan padding,
              IntSpan stride) {
  Dims shape = batch_of(input, 3);
  const PoolAxes axes = patch_axes(input.shape().last(2), kernel, dilation, padding, stride);
  check_dtype(input.dtype(), kSupported);
  shape.push_back(count_elements({input.size(-3), kernel[0], kernel[1]}));
  shape.push_back(count_elements({axes[0].output, axes[1].output}));
  return empty(shape, input.dtype(), input.device());
}

Tensor col2im(const Tensor& input, IntSpan image, IntSpan kernel, IntSpan dilation, IntSpan padding,
              IntSpan stride) {
  Dims shape = batch_of(input, 2);
  const PoolAxes axes = patch_axes(image, kernel, dilation, padding, stride);
  const int64_t area = kernel[0] * kernel[1];
  const int64_t windows = count_elements({axes[0].output, axes[1].output});
  TC_CHECK(input.size(-2) % area == 0 && input.size(-1) == windows, "an image of ", image, " has ",
           windows, " windows of ", kernel, ", so the input must end in (channels * ", area, ", ",
           windows, "), but its shape is ", input.shape());
  check_dtype(input.dtype(), kSupported);
  for (const int64_t size : {input.size(-2) / area, image[0], image[1]}) shape.push_back(size);
  return empty(shape, input.dtype(), input.device());
}

}  // namespace tc::shapes
