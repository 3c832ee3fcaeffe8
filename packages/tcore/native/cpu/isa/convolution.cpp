// Chooses a method for each convolution. The number of images plays no part in the choice.
#include "cpu/isa/convolution_methods.h"

namespace tc::cpu::TC_ISA {
namespace {

int64_t padded(const ConvolutionAxis& axis) { return axis.input + 2 * axis.padding; }

Convolution with_images(Convolution shape, int64_t images) {
  shape.images = images;
  return shape;
}

int64_t x_size(const Convolution& s) { return s.groups * s.channels * s.inputs(); }
int64_t y_size(const Convolution& s) { return s.groups * s.filters * s.outputs(); }

}  // namespace

PaddedPlane::PaddedPlane(const Convolution& shape)
    : shape_(shape),
      height_(padded(shape.height)),
      width_(padded(shape.width)),
      size(padded(shape.depth) * height_ * width_),
      output_offsets(shape.outputs()),
      tap_offsets(shape.taps()) {
  using Field = int64_t ConvolutionAxis::*;
  const auto tabulate = [&](int64_t* table, Field count, Field step) {
    for (int64_t d = 0; d < shape.depth.*count; ++d) {
      for (int64_t h = 0; h < shape.height.*count; ++h) {
        const int64_t line =
            (d * (shape.depth.*step) * height_ + h * (shape.height.*step)) * width_;
        for (int64_t w = 0; w < shape.width.*count; ++w) *table++ = line + w * (shape.width.*step);
      }
    }
  };
  tabulate(output_offsets.data(), &ConvolutionAxis::output, &ConvolutionAxis::stride);
  tabulate(tap_offsets.data(), &ConvolutionAxis::kernel, &ConvolutionAxis::dilation);
}

template <class T>
void convolve(const Convolution& shape, const T* x, const T* w, const T* bias, T* y) {
  if constexpr (std::is_same_v<T, float>) {
    if (Winograd::suits(shape)) {
      return redo_spoiled(
          shape.images, [&](bool* spoiled) { Winograd::forward(shape, x, w, bias, y, spoiled); },
          [&](int64_t first, int64_t count) {
            ImplicitGemm<T>::forward(with_images(shape, count), x + first * x_size(shape), w, bias,
                                     y + first * y_size(shape));
          });
    }
  }
  if (is_depthwise(shape)) return Depthwise<T>::forward(shape, x, w, bias, y);
  ImplicitGemm<T>::forward(shape, x, w, bias, y);
}

template <class T>
void convolve_input_gradient(const Convolution& shape, const T* dy, const T* w, const T* bias,
                             T* dx) {
  if constexpr (std::is_same_v<T, float>) {
    if (Winograd::suits(shape)) {
      return redo_spoiled(
          shape.images,
          [&](bool* spoiled) { Winograd::input_gradient(shape, dy, w, bias, dx, spoiled); },
          [&](int64_t first, int64_t count) {
            ImplicitGemm<T>::input_gradient(with_images(shape, count), dy + first * y_size(shape),
                                            w, bias, dx + first * x_size(shape));
          });
    }
  }
  if (is_depthwise(shape)) return Depthwise<T>::input_gradient(shape, dy, w, bias, dx);
  ImplicitGemm<T>::input_gradient(shape, dy, w, bias, dx);
}

template <class T>
void convolve_weight_gradient(const Convolution& shape, const T* x, const T* dy, T* dw) {
  if constexpr (std::is_same_v<T, float>) {
    if (Winograd::suits(shape) && Winograd::weight_gradient(shape, x, dy, dw)) return;
  }
  if (is_depthwise(shape)) return Depthwise<T>::weight_gradient(shape, x, dy, dw);
  ImplicitGemm<T>::weight_gradient(shape, x, dy, dw);
}

template void convolve(const Convolution&, const float*, const float*, const float*, float*);
template void convolve(const Convolution&, const double*, const double*, const double*, double*);
template void convolve_input_gradient(const Convolution&, const float*, const float*, const float*,
                                      float*);
template void convolve_input_gradient(const Convolution&, const double*, const double*,
                                      const double*, double*);
template void convolve_weight_gradient(const Convolution&, const float*, const float*, float*);
template void convolve_weight_gradient(const Convolution&, const double*, const double*, double*);

}  // namespace tc::cpu::TC_ISA
