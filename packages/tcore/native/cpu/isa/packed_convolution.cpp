// Convolution of channels-last images as one product: a row for each output position, which reads
// its taps straight from the image.
#include "cpu/isa/convolution_methods.h"
#include "cpu/isa/packed_product.h"
#include "cpu/parallel.h"

namespace tc::cpu::TC_ISA {
namespace {

struct Geometry {
  const PaddedPlane& plane;
  int64_t outputs, image_size, pixel;
};

void locate_outputs(const void* context, int64_t begin, int64_t end, int64_t* to) {
  const Geometry& g = *static_cast<const Geometry*>(context);
  for_each_segment(begin, end, g.outputs,
                   [&](int64_t image, int64_t start, int64_t count, int64_t) {
                     for (int64_t i = start; i < start + count; ++i) {
                       *to++ = image * g.image_size + g.plane.output_offsets[i] * g.pixel;
                     }
                   });
}

// Copies planes of `pixel` elements a position, and writes out their zero padding.
void pad_planes(const Convolution& s, int64_t planes, int64_t pixel, const float* x, float* to) {
  const int64_t depth = s.depth.input + 2 * s.depth.padding;
  const int64_t height = s.height.input + 2 * s.height.padding;
  const int64_t margin = s.width.padding * pixel, inside = s.width.input * pixel;
  const int64_t line = inside + 2 * margin;
  parallel_for(planes * depth * height, (16 << 10) / line, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t plane = i / height / depth, d = i / height % depth - s.depth.padding;
      const int64_t h = i % height - s.height.padding;
      float* const target = to + i * line;
      if (d < 0 || d >= s.depth.input || h < 0 || h >= s.height.input) {
        __builtin_memset(target, 0, line * sizeof(float));
        continue;
      }
      const float* const source = x + ((plane * s.depth.input + d) * s.height.input + h) * inside;
      __builtin_memset(target, 0, margin * sizeof(float));
      __builtin_memcpy(target + margin, source, inside * sizeof(float));
      __builtin_memset(target + margin + inside, 0, margin * sizeof(float));
    }
  });
}

// The images [first, last).
void convolve_directly(const PackedConvolution& layer, int64_t first, int64_t last) {
  const Convolution& s = layer.shape;
  const PaddedPlane plane(s);
  const int64_t channels = s.groups * s.channels, width = s.groups * s.filters;
  const int64_t pixel = layer.planar ? 1 : channels, channel_step = layer.planar ? plane.size : 1;
  const int64_t depth = s.taps() * s.channels;
  const Scratch<int64_t> offsets(depth);
  for (int64_t tap = 0, i = 0; tap < s.taps(); ++tap) {
    const int64_t start = plane.tap_offsets[tap] * pixel;
    for (int64_t c = 0; c < s.channels; ++c) offsets[i++] = start + c * channel_step;
  }
  // Padded copies are made a few images at a time, to be read while they are in the cache.
  const bool pads = plane.size != s.inputs();
  const int64_t image_size = plane.size * channels;
  const int64_t step =
      pads ? even_piece(last - first, larger((1 << 20) / image_size, 1)) : last - first;
  const Scratch<float> padded(pads ? step * image_size : 0);
  const Geometry geometry{plane, s.outputs(), image_size, pixel};
  for (int64_t image = first; image < last; image += step) {
    const int64_t images = smaller(last - image, step);
    const float* const x = layer.x + image * s.inputs() * channels;
    if (pads) pad_planes(s, images * channels / pixel, pixel, x, padded.data());
    const int64_t at = image * s.outputs() * width;
    multiply_packed({.rows = images * s.outputs(),
                     .columns = s.filters,
                     .depth = depth,
                     .a = pads ? padded.data() : x,
                     .depth_offsets = offsets.data(),
                     .b = layer.w,
                     .panel_stride = depth * kPackedColumns,
                     .c = layer.y + at,
                     .c_stride = width,
                     .epilogue = advanced(layer.epilogue, 0, at)},
                    s.groups, s.channels, locate_outputs, &geometry);
  }
}

}  // namespace

void run_packed(const PackedConvolution& layer) {
  const Convolution& s = layer.shape;
  if (is_depthwise(s)) return convolve_depthwise(layer);
  if (!layer.transformed) return convolve_directly(layer, 0, s.images);
  redo_spoiled(
      s.images, [&](bool* spoiled) { convolve_by_winograd(layer, spoiled); },
      [&](int64_t first, int64_t count) { convolve_directly(layer, first, first + count); });
}

}  // namespace tc::cpu::TC_ISA
