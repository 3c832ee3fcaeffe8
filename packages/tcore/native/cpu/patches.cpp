#include "shapes/patches.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/pieces.h"
#include "cpu/runs.h"
#include "generated/patches.h"

namespace tc::cpu {
namespace {

using shapes::PoolAxes;
using shapes::PoolAxis;

constexpr int64_t kTaskElements = 32 << 10;

// For element k of the kernel: the windows [begin, end) find it inside the image, the first of
// them at `start`.
struct Reach {
  int64_t begin, end, start;

  Reach(const PoolAxis& axis, int64_t k) {
    const int64_t shift = k * axis.dilation - axis.padding;
    const auto windows_below = [&](int64_t limit) {
      const int64_t count = limit <= shift ? 0 : (limit - shift + axis.stride - 1) / axis.stride;
      return count < axis.output ? count : axis.output;
    };
    begin = windows_below(0), end = windows_below(axis.input), start = begin * axis.stride + shift;
  }
};

// Calls visit(offset in the image, offset in the columns, count) for the runs of one channel.
template <class Visit>
void each_run(const PoolAxis rows, const PoolAxis columns, Visit visit) {
  for (int64_t i = 0; i < rows.kernel; ++i) {
    const Reach down(rows, i);
    for (int64_t j = 0; j < columns.kernel; ++j) {
      const Reach across(columns, j);
      if (across.begin == across.end) continue;
      for (int64_t y = down.begin; y < down.end; ++y) {
        visit((down.start + (y - down.begin) * rows.stride) * columns.input + across.start,
              ((i * columns.kernel + j) * rows.output + y) * columns.output + across.begin,
              across.end - across.begin);
      }
    }
  }
}

// Calls visit(image, its columns) for each channel, after zeroing what `zeroed` has of it.
template <class T, class Visit>
void each_channel(const Tensor& images, const Tensor& patches, const Tensor& zeroed, Visit visit) {
  const int64_t pixels = images.size(-2) * images.size(-1), planes = images.numel() / pixels;
  const int64_t elements = patches.numel() / planes;
  parallel_for(planes, kTaskElements / (pixels + elements), [&](int64_t begin, int64_t end) {
    for (int64_t p = begin; p < end; ++p) {
      if (zeroed) {
        const int64_t bytes = zeroed.numel() / planes * sizeof(T);
        __builtin_memset(zeroed.bytes() + p * bytes, 0, bytes);
      }
      visit(images.data<T>() + p * pixels, patches.data<T>() + p * elements);
    }
  });
}

template <int Size>
struct Bytes {
  char value[Size];
};

template <class T>
void extract(const Tensor& images, const PoolAxes& axes, const Tensor& patches) {
  const Tensor zeroed = axes[0].padding || axes[1].padding ? patches : Tensor();
  each_channel<T>(images, patches, zeroed, [&](const T* image, T* columns) {
    each_run(axes[0], axes[1], [=, step = axes[1].stride](int64_t from, int64_t to, int64_t count) {
      if (step == 1) {
        __builtin_memcpy(columns + to, image + from, count * sizeof(T));
        return;
      }
      for (int64_t x = 0; x < count; ++x) columns[to + x] = image[from + x * step];
    });
  });
}

// Complex numbers are added as `Parts` reals.
template <class T, int Parts>
void accumulate(const Tensor& images, const PoolAxes& axes, const Tensor& patches) {
  using Element = T[Parts];
  each_channel<Element>(images, patches, images, [&](Element* image, const Element* columns) {
    each_run(axes[0], axes[1], [=, step = axes[1].stride](int64_t to, int64_t from, int64_t count) {
      if (step == 1) return add_run<T>(image[to], columns[from], count * Parts);
      for (int64_t x = 0; x < count; ++x) {
        for (int i = 0; i < Parts; ++i) image[to + x * step][i] += columns[from + x][i];
      }
    });
  });
}

}  // namespace

void im2col(const Tensor& input, IntSpan kernel, IntSpan dilation, IntSpan padding, IntSpan stride,
            const Tensor& result) {
  if (result.numel() == 0) return;
  constexpr decltype(&extract<char>) kBySize[] = {extract<Bytes<1>>, extract<Bytes<2>>,
                                                  extract<Bytes<4>>, extract<Bytes<8>>,
                                                  extract<Bytes<16>>};
  kBySize[__builtin_ctzll(input.itemsize())](
      contiguous(input),
      shapes::patch_axes(input.shape().last(2), kernel, dilation, padding, stride), result);
}

void col2im(const Tensor& input, IntSpan image, IntSpan kernel, IntSpan dilation, IntSpan padding,
            IntSpan stride, const Tensor& result) {
  if (result.numel() == 0) return;
  const PoolAxes axes = shapes::patch_axes(image, kernel, dilation, padding, stride);
  const Dtype dtype = input.dtype() == Dtype::Bool ? Dtype::Float32 : widened(input.dtype());
  const auto sum = [&](const std::array<Tensor, 2>& pieces) {
    const Staged sums(pieces[0], dtype);
    with_type<kFullFloats>(real_of(dtype), [&]<class T>() {
      (is_complex(dtype) ? accumulate<T, 2> : accumulate<T, 1>)(sums.tensor(), axes,
                                                                contiguous(pieces[1], dtype));
    });
    sums.commit();
  };
  if (input.dtype() == dtype) return sum({result, input});
  // The patches get a dimension of channels, as the images have.
  Dims shape(input.shape()), strides(input.strides());
  const int64_t dim = input.rank() - 2, area = axes[0].kernel * axes[1].kernel;
  shape.push_back(input.size(-1)), strides.push_back(input.stride(-1));
  shape[dim] /= area, shape[dim + 1] = area;
  strides[dim] *= area, strides[dim + 1] = input.stride(dim);
  for_each_piece_of_images(std::array{result, input.view(shape, strides, input.offset())}, 2,
                           MemoryFormat::Contiguous, sum);
}

}  // namespace tc::cpu
