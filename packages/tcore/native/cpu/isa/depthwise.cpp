// Convolution with one filter for each channel. A task interleaves a vector's worth of one image's
// channels, after which every kernel size, stride and dilation is the same loop over whole vectors.
#include "cpu/isa/convolution_methods.h"
#include "cpu/isa/packing.h"
#include "cpu/parallel.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kStep = 128;  // Outputs that are interleaved at once.

template <class T>
struct Task {
  const Convolution& shape;
  const PaddedPlane& plane;
  int64_t image, channel, lanes;
  Vec<T>* padded;  // Room for the plane.

  // Of this task's first channel, in a tensor whose planes have `size` elements.
  int64_t offset(int64_t size) const { return (image * shape.groups + channel) * size; }

  void interleave(const T* from, int64_t stride, int64_t count, Vec<T>* to) const {
    pack_rows({from, 1, stride}, count, lanes, reinterpret_cast<T*>(to), kLanes<T>);
  }

  void separate(const Vec<T>* from, int64_t count, T* to, int64_t stride) const {
    unpack_transposed(reinterpret_cast<const T*>(from), kLanes<T>, count, lanes, to, stride);
  }

  void read_input(const T* x) const {
    const int64_t inputs = shape.inputs();
    int64_t done = 0;
    plane.for_each_line([&](int64_t from, int64_t to) {
      for (; done < to; ++done) padded[done] = Vec<T>{};
      interleave(x + offset(inputs) + from, inputs, shape.width.input, padded + to);
      done += shape.width.input;
    });
    for (; done < plane.size; ++done) padded[done] = Vec<T>{};
  }

  Vec<T> read_bias(const T* bias) const {
    return bias ? load_partial(bias + channel, lanes) : Vec<T>{};
  }
};

// Calls run(task, room for a vector per tap) for each image and vector of channels.
template <class T, class Run>
void for_each_task(const Convolution& s, const Run& run) {
  const PaddedPlane plane(s);
  const int64_t across = ceil_div(s.groups, kLanes<T>);
  const int64_t grain = tasks_per_chunk(16 * s.outputs() * (s.taps() + 8));
  parallel_for(s.images * across, grain, [&](int64_t begin, int64_t end) {
    const Scratch<T> room((plane.size + s.taps()) * kLanes<T>);
    auto* const vectors = reinterpret_cast<Vec<T>*>(room.data());
    for (int64_t i = begin; i < end; ++i) {
      const int64_t channel = i % across * kLanes<T>;
      run(Task<T>{s, plane, i / across, channel, smaller(s.groups - channel, kLanes<T>), vectors},
          vectors + plane.size);
    }
  });
}

}  // namespace

template <class T>
void Depthwise<T>::forward(const Convolution& s, const T* x, const T* w, const T* bias, T* y) {
  const int64_t outputs = s.outputs(), taps = s.taps();
  for_each_task<T>(s, [&](const Task<T>& task, Vec<T>* weights) {
    constexpr int kAtOnce = 8;
    task.read_input(x);
    task.interleave(w + task.channel * taps, taps, taps, weights);
    const Vec<T> start = task.read_bias(bias);
    Vec<T> results[kStep];
    for (int64_t first = 0; first < outputs; first += kStep) {
      const int64_t count = smaller(outputs - first, kStep);
      for (int64_t o = 0; o < count; o += kAtOnce) {
        Vec<T> sums[kAtOnce];
        const Vec<T>* corners[kAtOnce];
#pragma GCC unroll 8
        for (int i = 0; i < kAtOnce; ++i) {
          sums[i] = start;
          corners[i] = task.padded + task.plane.output_offsets[smaller(first + o + i, outputs - 1)];
        }
        for (int64_t t = 0; t < taps; ++t) {
          const int64_t at = task.plane.tap_offsets[t];
#pragma GCC unroll 8
          for (int i = 0; i < kAtOnce; ++i) sums[i] = fma(weights[t], corners[i][at], sums[i]);
        }
#pragma GCC unroll 8
        for (int i = 0; i < kAtOnce; ++i) results[o + i] = sums[i];
      }
      task.separate(results, count, y + task.offset(outputs) + first, outputs);
    }
  });
}

template <class T>
void Depthwise<T>::input_gradient(const Convolution& s, const T* dy, const T* w, const T* bias,
                                  T* dx) {
  const int64_t inputs = s.inputs(), outputs = s.outputs(), taps = s.taps();
  for_each_task<T>(s, [&](const Task<T>& task, Vec<T>* weights) {
    task.interleave(w + task.channel * taps, taps, taps, weights);
    const Vec<T> start = task.read_bias(bias);
    for (int64_t i = 0; i < task.plane.size; ++i) task.padded[i] = start;
    Vec<T> gradients[kStep];
    for (int64_t first = 0; first < outputs; first += kStep) {
      const int64_t count = smaller(outputs - first, kStep);
      const int64_t* offsets = &task.plane.output_offsets[first];
      task.interleave(dy + task.offset(outputs) + first, outputs, count, gradients);
      for (int64_t t = 0; t < taps; ++t) {
        Vec<T>* const shifted = task.padded + task.plane.tap_offsets[t];
        const Vec<T> weight = weights[t];
#pragma GCC unroll 4
        for (int64_t o = 0; o < count; ++o) {
          shifted[offsets[o]] = fma(weight, gradients[o], shifted[offsets[o]]);
        }
      }
    }
    task.plane.for_each_line([&](int64_t to, int64_t from) {
      task.separate(task.padded + from, s.width.input, dx + task.offset(inputs) + to, inputs);
    });
  });
}

template <class T>
void Depthwise<T>::weight_gradient(const Convolution& s, const T* x, const T* dy, T* dw) {
  const int64_t outputs = s.outputs(), taps = s.taps(), size = s.groups * taps;
  const Scratch<T> partial(s.images * size);
  for_each_task<T>(s, [&](const Task<T>& task, Vec<T>* totals) {
    task.read_input(x);
    for (int64_t t = 0; t < taps; ++t) totals[t] = Vec<T>{};
    Vec<T> gradients[kStep];
    for (int64_t first = 0; first < outputs; first += kStep) {
      const int64_t count = smaller(outputs - first, kStep);
      const int64_t* offsets = &task.plane.output_offsets[first];
      task.interleave(dy + task.offset(outputs) + first, outputs, count, gradients);
      for (int64_t t = 0; t < taps; ++t) {
        const Vec<T>* const shifted = task.padded + task.plane.tap_offsets[t];
        Vec<T> sums[4] = {};
        int64_t o = 0;
        for (; o + 4 <= count; o += 4) {
#pragma GCC unroll 4
          for (int i = 0; i < 4; ++i)
            sums[i] = fma(gradients[o + i], shifted[offsets[o + i]], sums[i]);
        }
        for (; o < count; ++o) sums[0] = fma(gradients[o], shifted[offsets[o]], sums[0]);
        totals[t] += (sums[0] + sums[1]) + (sums[2] + sums[3]);
      }
    }
    task.separate(totals, taps, &partial[task.offset(taps)], taps);
  });
  add_parts(partial.data(), size, s.images, size);
  __builtin_memcpy(dw, partial.data(), size * sizeof(T));
}

template struct Depthwise<float>;
template struct Depthwise<double>;

}  // namespace tc::cpu::TC_ISA
