// Turns the axes of a pooling into tables, and its operands into contiguous memory.
#include "cpu/pooling.h"

#include "cpu/cast.h"
#include "cpu/channels.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/pieces.h"
#include "cpu/scratch.h"
#include "generated/pooling.h"
#include "shapes/pooling.h"

namespace tc::cpu {
namespace {

using shapes::adaptive_axes;
using shapes::PoolAxes;
using shapes::PoolAxis;
using shapes::sliding_axes;
using MaybeInts = std::optional<IntSpan>;

constexpr DtypeSet kComputed = kFullFloats | set_of(Dtype::Int64);
constexpr Dtype computed_as(Dtype dtype) {
  return is_integer(dtype) ? Dtype::Int64 : widened(dtype);
}

// With the padding in it, but not what overhangs the padding.
PoolWindow padded_window(const PoolAxis& axis, int64_t output) {
  if (axis.kernel == 0) {
    const __int128 size = axis.input;
    return {static_cast<int64_t>(output * size / axis.output),
            static_cast<int64_t>(((output + 1) * size + axis.output - 1) / axis.output)};
  }
  const int64_t begin = output * axis.stride - axis.padding;
  return {begin,
          std::min(begin + (axis.kernel - 1) * axis.dilation + 1, axis.input + axis.padding)};
}

PoolWindow window(const PoolAxis& axis, int64_t output) {
  auto [begin, end] = padded_window(axis, output);
  if (begin < 0) begin += (axis.dilation - 1 - begin) / axis.dilation * axis.dilation;
  return {begin, std::min(end, axis.input)};
}

// Some output lines of a plane, as a plan of their own.
struct Band : PoolPlan {
  int64_t line = 0, position = 0;  // where its output and its input start in the plane's
  bool continues = false;          // it is one line, and earlier bands had other inputs of it
};

// Owns the tables of a plan, and knows the layout that it assumes. The input must not be empty.
class Planned : public PoolPlan {
 public:
  Planned(const Tensor& input, const PoolAxes& axes)
      : format_(shapes::pooling_format(input, axes)) {
    const PoolAxis& last = axes.back();
    input_positions = 1;
    for (const PoolAxis& axis : axes) input_positions *= axis.input;
    inner = format_ == MemoryFormat::Contiguous ? 1 : input.size(1);
    planes = input.numel() / (input_positions * inner);
    input_width = last.input, output_width = last.output;
    kernel = last.kernel, stride = last.stride, padding = last.padding, dilation = last.dilation;
    for (int64_t x = 0; x < last.output; ++x) columns_.push_back(window(last, x));

    int64_t step = input_positions;
    for (int64_t i = 0; i + 1 < axes.size(); ++i) split_lines(axes[i], step /= axes[i].input);
    output_lines = first_line_.size() - 1;
    first_line = first_line_.data(), line_starts = line_starts_.data(), columns = columns_.data();
  }
  Planned(const Planned&) = delete;

  Tensor read(const Tensor& tensor, Dtype dtype) const {
    return contiguous(in_memory_order(tensor, format_), dtype);
  }
  Staged write(const Tensor& tensor, Dtype dtype) const {
    return {in_memory_order(tensor, format_), dtype};
  }

  // Calls body(band, its input as T). A large plane that has to be converted comes in bands.
  template <class T, class Body>
  void for_each_band(const Tensor& input, const Body& body) const {
    const int64_t most = piece_size(input_positions * inner) / inner;
    const bool is_whole = planes > 1 || input.dtype() == kDtypeOf<T> || input_positions <= most;
    if (is_whole || !in_memory_order(input, format_).is_contiguous() || line_starts_.empty()) {
      return body(Band{*this}, read(input, kDtypeOf<T>).template data<T>());
    }
    // The output lines [begin, end), from the entries [from, to) of line_starts.
    const auto visit = [&](int64_t begin, int64_t end, int64_t from, int64_t to, Extent extent) {
      Table first, starts;
      for (int64_t i = begin; i <= end; ++i) {
        first.push_back(std::clamp(first_line[i], from, to) - from);
      }
      for (int64_t i = from; i < to; ++i) starts.push_back(line_starts[i] - extent.low);
      Band band{*this, begin, extent.low, from > first_line[begin]};
      band.input_positions = std::max<int64_t>(extent.high - extent.low, 0) + input_width;
      band.output_lines = end - begin;
      band.first_line = first.data(), band.line_starts = starts.data();
      const Scratch<T> lines(band.input_positions * inner);
      char* const source = input.bytes() + extent.low * inner * input.itemsize();
      parallel_for(band.input_positions * inner, 1 << 15, [&](int64_t low, int64_t high) {
        cast_row(dense_row(&lines[low], kDtypeOf<T>),
                 dense_row(source + low * input.itemsize(), input.dtype()), high - low);
      });
      body(band, lines.data());
    };
    const Extent none{input_positions - input_width, 0};
    const int64_t most_lines = most / 2 / input_width + 1;
    for (int64_t begin = 0, end = 0; begin < output_lines; begin = end) {
      const int64_t from = first_line[begin];
      // A mean of integers is rounded, so it cannot be put together from parts.
      if (const int64_t to = first_line[begin + 1];
          to - from > 2 * most_lines && std::is_floating_point_v<T>) {
        end = begin + 1;
        for (int64_t i = from; i < to; i += most_lines) {
          const int64_t last = std::min(i + most_lines, to);
          visit(begin, end, i, last, extended(none, i, last));
        }
        continue;
      }
      Extent extent = none;
      for (; end < output_lines && extent.high - extent.low <= most; ++end) {
        extent = extended(extent, first_line[end], first_line[end + 1]);
      }
      visit(begin, end, from, first_line[end], extent);
    }
  }

 private:
  // Where the first and the last of some input lines start.
  struct Extent {
    int64_t low, high;
  };

  Extent extended(Extent extent, int64_t from, int64_t to) const {
    for (int64_t i = from; i < to; ++i) {
      extent = {std::min(extent.low, line_starts[i]), std::max(extent.high, line_starts[i])};
    }
    return extent;
  }

  // Replaces each output line by one for each output of `axis`, whose inputs are `step` apart.
  void split_lines(const PoolAxis& axis, int64_t step) {
    Table first{0}, starts;
    for (int64_t line = 0; line + 1 < first_line_.size(); ++line) {
      for (int64_t output = 0; output < axis.output; ++output) {
        const auto [begin, end] = window(axis, output);
        for (int64_t i = first_line_[line]; i < first_line_[line + 1]; ++i) {
          for (int64_t y = begin; y < end; y += axis.dilation) {
            starts.push_back(line_starts_[i] + y * step);
          }
        }
        first.push_back(starts.size());
      }
    }
    first_line_ = first, line_starts_ = starts;
  }

  using Table = SmallVector<int64_t, 64>;
  MemoryFormat format_;
  Table first_line_{0, 1}, line_starts_{0};
  SmallVector<PoolWindow, 64> columns_;
};

// What a mean divides by.
struct Counting {
  bool with_padding = false;
  std::optional<int64_t> instead = {};
};

template <class T>
class Divisors {
 public:
  Divisors(const PoolAxes& axes, Counting counting) {
    const auto count = [&](const PoolAxis& axis, int64_t output) {
      const auto [begin, end] = (counting.with_padding ? padded_window : window)(axis, output);
      return static_cast<T>(counting.instead ? 1 : end - begin);
    };
    lines_.push_back(static_cast<T>(counting.instead.value_or(1)));
    for (int64_t i = 0; i + 1 < axes.size(); ++i) {
      const auto outer = lines_;
      lines_.clear();
      for (T divisor : outer) {
        for (int64_t y = 0; y < axes[i].output; ++y) lines_.push_back(divisor * count(axes[i], y));
      }
    }
    for (int64_t x = 0; x < axes.back().output; ++x) columns_.push_back(count(axes.back(), x));
    columns_.resize(columns_.size() + PoolDivisors<T>::kSpare, 1);
  }
  PoolDivisors<T> pointers() const { return {lines_.data(), columns_.data()}; }

 private:
  SmallVector<T, 64> lines_, columns_;
};

// Runs `body` on a few planes at a time if they have to be converted. The first tensor is the one
// with the input's shape.
template <class Body>
void in_pieces(const PoolAxes& axes, const std::array<Tensor, 3>& tensors, const Body& body) {
  const Tensor& input = tensors[0];
  if (input.dtype() == computed_as(input.dtype()) || input.rank() == axes.size())
    return body(tensors);
  for_each_piece_of_images(tensors, axes.size(), shapes::pooling_format(input, axes), body);
}

template <class T>
void pool_band_maxima(const Band& band, const T* x, T* best, int64_t* where) {
  const int64_t count = band.output_lines * band.output_width * band.inner;
  if (!band.continues) {
    TC_ACTIVE_ISA(pool_maxima<T>(band, x, best, where));
    for (int64_t i = 0; where && band.position && i < count; ++i) {
      if (where[i] >= 0) where[i] += band.position;
    }
    return;
  }
  const Scratch<T> values(count);
  const Scratch<int64_t> found(count);
  TC_ACTIVE_ISA(pool_maxima<T>(band, x, values.data(), found.data()));
  for (int64_t i = 0; i < count; ++i) {
    if (!(values[i] > best[i] || values[i] != values[i])) continue;
    best[i] = values[i];
    if (where) where[i] = found[i] + band.position;
  }
}

void max_pool_at_once(const Tensor& input, const PoolAxes& axes, const Tensor& values,
                      const Tensor& indices) {
  const Planned plan(input, axes);
  // Beside float32 a vector has 32-bit indices.
  const bool is_vast = is_floating(input.dtype()) && plan.input_positions > INT32_MAX / 2;
  const Dtype dtype = is_vast ? Dtype::Float64 : computed_as(input.dtype());
  const Staged y = plan.write(values, dtype), where = plan.write(indices, Dtype::Int64);
  with_type<kComputed>(dtype, [&]<class T>() {
    plan.for_each_band<T>(input, [&](const Band& band, const T* x) {
      const int64_t done = band.line * band.output_width * band.inner;
      pool_band_maxima(band, x, y.data<T>() + done,
                       indices ? where.data<int64_t>() + done : nullptr);
    });
  });
  y.commit();
  where.commit();
}

void max_pool(const Tensor& input, const PoolAxes& axes, const Tensor& values,
              const Tensor& indices) {
  if (values.numel() == 0) return;
  in_pieces(axes, {input, values, indices},
            [&](const auto& piece) { max_pool_at_once(piece[0], axes, piece[1], piece[2]); });
}

template <class T>
void scatter_plane(const PoolPlan& plan, const T* grad, const int64_t* indices, T* result) {
  const int64_t inner = plan.inner, count = plan.output_lines * plan.output_width * inner;
  const uint64_t positions = plan.input_positions;
  __builtin_memset(result, 0, positions * inner * sizeof(T));
  const auto add = [=](int64_t i, T* to, int64_t step) {
    const int64_t index = indices[i];
    if (static_cast<uint64_t>(index) < positions) [[likely]] {
      to[index * step] += grad[i];
    } else {
      TC_CHECK(index == -1, "index ", index, " is out of range for ", positions, " positions");
    }
  };
  if (inner == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) add(i, result, 1);
    return;
  }
  for (int64_t i = 0; i < count; i += inner) {
    for (int64_t c = 0; c < inner; ++c) add(i + c, result + c, inner);
  }
}

void scatter_maxima_at_once(const Tensor& grad, const Tensor& indices, const PoolAxes& axes,
                            const Tensor& result) {
  const Planned plan(result, axes);
  const Dtype dtype = widened(grad.dtype());
  const Tensor g = plan.read(grad, dtype), where = plan.read(indices, Dtype::Int64);
  const Staged sums = plan.write(result, dtype);
  const int64_t outputs = grad.numel() / plan.planes, inputs = result.numel() / plan.planes;
  with_type<kFullFloats>(dtype, [&]<class T>() {
    parallel_for(plan.planes, (32 << 10) / (inputs + outputs), [&](int64_t begin, int64_t end) {
      for (int64_t p = begin; p < end; ++p) {
        scatter_plane(plan, g.data<T>() + p * outputs, where.data<int64_t>() + p * outputs,
                      sums.data<T>() + p * inputs);
      }
    });
  });
  sums.commit();
}

void scatter_maxima(const Tensor& grad, const Tensor& indices, const PoolAxes& axes,
                    const Tensor& result) {
  if (result.numel() == 0) return;
  in_pieces(axes, {result, grad, indices},
            [&](const auto& piece) { scatter_maxima_at_once(piece[1], piece[2], axes, piece[0]); });
}

void avg_pool_at_once(const Tensor& input, const PoolAxes& axes, Counting counting,
                      const Tensor& result) {
  const Planned plan(input, axes);
  const Dtype dtype = computed_as(input.dtype());
  const Staged y = plan.write(result, dtype);
  with_type<kComputed>(dtype, [&]<class T>() {
    const Divisors<T> divisors(axes, counting);
    const PoolDivisors<T> all = divisors.pointers();
    plan.for_each_band<T>(input, [&](const Band& band, const T* x) {
      const int64_t width = band.output_width * band.inner;
      T* const means = y.data<T>() + band.line * width;
      const Scratch<T> shares(band.continues ? width : 0);
      TC_ACTIVE_ISA(pool_means<T>(band, {all.of_line + band.line, all.of_column}, x,
                                  band.continues ? shares.data() : means));
      for (int64_t i = 0; band.continues && i < width; ++i) means[i] += shares[i];
    });
  });
  y.commit();
}

void avg_pool(const Tensor& input, const PoolAxes& axes, Counting counting, const Tensor& result) {
  if (result.numel() == 0) return;
  in_pieces(axes, {input, result},
            [&](const auto& piece) { avg_pool_at_once(piece[0], axes, counting, piece[1]); });
}

void avg_pool_backward_at_once(const Tensor& grad, const PoolAxes& axes, Counting counting,
                               const Tensor& result) {
  const Planned plan(result, axes);
  const Dtype dtype = widened(grad.dtype());
  const Tensor g = plan.read(grad, dtype);
  const Staged sums = plan.write(result, dtype);
  with_type<kFullFloats>(dtype, [&]<class T>() {
    const Divisors<T> divisors(axes, counting);
    TC_ACTIVE_ISA(pool_means_backward<T>(plan, divisors.pointers(), g.data<T>(), sums.data<T>()));
  });
  sums.commit();
}

void avg_pool_backward(const Tensor& grad, const PoolAxes& axes, Counting counting,
                       const Tensor& result) {
  if (grad.numel() == 0) return fill(result, 0);
  in_pieces(axes, {result, grad}, [&](const auto& piece) {
    avg_pool_backward_at_once(piece[1], axes, counting, piece[0]);
  });
}

}  // namespace

void max_pool2d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                IntSpan dilation, bool ceil_mode, const Tensor& result) {
  max_pool2d_with_indices(input, kernel, stride, padding, dilation, ceil_mode, result, Tensor());
}

void max_pool2d_with_indices(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                             IntSpan dilation, bool ceil_mode, const Tensor& values,
                             const Tensor& indices) {
  max_pool(input, sliding_axes(input, 2, kernel, stride, padding, dilation, ceil_mode), values,
           indices);
}

void max_pool2d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel, MaybeInts stride,
                         IntSpan padding, IntSpan dilation, bool ceil_mode, const Tensor& indices,
                         const Tensor& result) {
  scatter_maxima(grad, indices,
                 sliding_axes(input, 2, kernel, stride, padding, dilation, ceil_mode), result);
}

void avg_pool2d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                bool ceil_mode, bool with_padding, std::optional<int64_t> divisor,
                const Tensor& result) {
  avg_pool(input, sliding_axes(input, 2, kernel, stride, padding, {1}, ceil_mode),
           {with_padding, divisor}, result);
}

void avg_pool2d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel, MaybeInts stride,
                         IntSpan padding, bool ceil_mode, bool with_padding,
                         std::optional<int64_t> divisor, const Tensor& result) {
  avg_pool_backward(grad, sliding_axes(input, 2, kernel, stride, padding, {1}, ceil_mode),
                    {with_padding, divisor}, result);
}

void adaptive_avg_pool2d(const Tensor& input, IntSpan output_size, const Tensor& result) {
  avg_pool(input, adaptive_axes(input, 2, output_size), {}, result);
}

void adaptive_avg_pool2d_backward(const Tensor& grad, const Tensor& input, const Tensor& result) {
  avg_pool_backward(grad, adaptive_axes(input, 2, grad.shape().last(2)), {}, result);
}

void max_pool3d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                IntSpan dilation, bool ceil_mode, const Tensor& result) {
  max_pool3d_with_indices(input, kernel, stride, padding, dilation, ceil_mode, result, Tensor());
}

void max_pool3d_with_indices(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                             IntSpan dilation, bool ceil_mode, const Tensor& values,
                             const Tensor& indices) {
  max_pool(input, sliding_axes(input, 3, kernel, stride, padding, dilation, ceil_mode), values,
           indices);
}

void adaptive_max_pool(const Tensor& input, IntSpan output_size, const Tensor& values,
                       const Tensor& indices) {
  max_pool(input, adaptive_axes(input, output_size.size(), output_size), values, indices);
}

void max_pool_backward(const Tensor& grad, const Tensor& input, const Tensor& indices, int64_t rank,
                       const Tensor& result) {
  scatter_maxima(grad, indices, adaptive_axes(input, rank, grad.shape().last(rank)), result);
}

void avg_pool3d(const Tensor& input, IntSpan kernel, MaybeInts stride, IntSpan padding,
                bool ceil_mode, bool with_padding, std::optional<int64_t> divisor,
                const Tensor& result) {
  avg_pool(input, sliding_axes(input, 3, kernel, stride, padding, {1}, ceil_mode),
           {with_padding, divisor}, result);
}

void avg_pool3d_backward(const Tensor& grad, const Tensor& input, IntSpan kernel, MaybeInts stride,
                         IntSpan padding, bool ceil_mode, bool with_padding,
                         std::optional<int64_t> divisor, const Tensor& result) {
  avg_pool_backward(grad, sliding_axes(input, 3, kernel, stride, padding, {1}, ceil_mode),
                    {with_padding, divisor}, result);
}

void adaptive_avg_pool3d(const Tensor& input, IntSpan output_size, const Tensor& result) {
  avg_pool(input, adaptive_axes(input, 3, output_size), {}, result);
}

void adaptive_avg_pool3d_backward(const Tensor& grad, const Tensor& input, const Tensor& result) {
  avg_pool_backward(grad, adaptive_axes(input, 3, grad.shape().last(3)), {}, result);
}

}  // namespace tc::cpu
