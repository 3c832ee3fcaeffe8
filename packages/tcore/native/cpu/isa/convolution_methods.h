// The three ways to convolve, with the arguments of cpu/convolution.h, and what they share.
#pragma once

#include "cpu/convolution.h"
#include "cpu/isa/micro_kernel.h"
#include "cpu/scratch.h"

namespace tc::cpu::TC_ISA {

TC_INLINE bool is_depthwise(const Convolution& shape) {
  return shape.channels == 1 && shape.filters == 1 && shape.groups > 1;
}

// Any shape, as matrix products.
template <class T>
struct ImplicitGemm {
  static void forward(const Convolution& shape, const T* x, const T* w, const T* bias, T* y);
  static void input_gradient(const Convolution& shape, const T* dy, const T* w, const T* bias,
                             T* dx);
  static void weight_gradient(const Convolution& shape, const T* x, const T* dy, T* dw);
};

// One channel and one filter in each group.
template <class T>
struct Depthwise {
  static void forward(const Convolution& shape, const T* x, const T* w, const T* bias, T* y);
  static void input_gradient(const Convolution& shape, const T* dy, const T* w, const T* bias,
                             T* dx);
  static void weight_gradient(const Convolution& shape, const T* x, const T* dy, T* dw);
};

// 3 by 3 kernels with a quarter of the multiplications. The transforms would spread an infinity or
// a NaN to elements that do not depend on it. So the first two passes set the flag of each image
// whose result has one, and the weight gradient returns whether it is all finite.
struct Winograd {
  static bool suits(const Convolution& shape);
  static void forward(const Convolution& shape, const float* x, const float* w, const float* bias,
                      float* y, bool* spoiled);
  static void input_gradient(const Convolution& shape, const float* dy, const float* w,
                             const float* bias, float* dx, bool* spoiled);
  static bool weight_gradient(const Convolution& shape, const float* x, const float* dy, float* dw);
};

// Calls transformed(flags), and then directly(first, count) for each run of the images that it
// flagged. Other images keep their results, which so never depend on the rest of the batch.
template <class Transformed, class Directly>
void redo_spoiled(int64_t images, const Transformed& transformed, const Directly& directly) {
  const Scratch<bool> spoiled(images);
  __builtin_memset(spoiled.data(), 0, images);
  transformed(spoiled.data());
  for (int64_t first = 0, last = 0; first < images; first = ++last) {
    while (last < images && spoiled[last]) ++last;
    if (last > first) directly(first, last - first);
  }
}

// One channel of the input with its zero padding written out. In it, output o reads the element
// output_offsets[o] + tap_offsets[t] for its tap t.
class PaddedPlane {
 public:
  explicit PaddedPlane(const Convolution& shape);

  // Calls visit(offset in the input, offset here) for each line of shape.width.input elements.
  template <class Visit>
  void for_each_line(const Visit& visit) const {
    const Convolution& s = shape_;
    for (int64_t d = 0; d < s.depth.input; ++d) {
      for (int64_t h = 0; h < s.height.input; ++h) {
        visit((d * s.height.input + h) * s.width.input,
              ((d + s.depth.padding) * height_ + h + s.height.padding) * width_ + s.width.padding);
      }
    }
  }

 private:
  const Convolution& shape_;
  const int64_t height_, width_;

 public:
  const int64_t size;
  const Scratch<int64_t> output_offsets, tap_offsets;
};

// Cuts [begin, end) of a range made of segments of `length` at their edges, and calls
// visit(segment, start in the segment, count, count before this piece) for each piece.
template <class Visit>
TC_INLINE void for_each_segment(int64_t begin, int64_t end, int64_t length, const Visit& visit) {
  int64_t segment = begin / length, start = begin % length;
  for (int64_t at = begin; at < end; ++segment, start = 0) {
    const int64_t count = smaller(length - start, end - at);
    visit(segment, start, count, at - begin);
    at += count;
  }
}

// Adds the later `parts` - 1 arrays, which lie `stride` apart, to the first, in order.
template <class T>
void add_parts(T* first, int64_t count, int64_t parts, int64_t stride) {
  for (int64_t part = 1; part < parts; ++part) {
    const T* from = first + part * stride;
    for (int64_t i = 0; i < count; ++i) first[i] += from[i];
  }
}

// How many tasks of this many multiply-adds are worth one chunk of a parallel loop.
constexpr int64_t tasks_per_chunk(int64_t work) { return (128 << 10) / (work + 1024); }

}  // namespace tc::cpu::TC_ISA
