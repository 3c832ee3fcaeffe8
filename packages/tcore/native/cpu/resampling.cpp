// A resize is one pass for each dimension, and its gradient the same with the taps transposed.
#include "cpu/resampling.h"

#include <vector>

#include "cpu/channels.h"
#include "cpu/copy.h"
#include "cpu/pieces.h"
#include "generated/resampling.h"
#include "shapes/resampling.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

// Computes the outputs from `start` on, between any dtypes and layouts. `firsts` has the first
// input of each, as a position in `from`.
void run_pass(const Tensor& from, int64_t dim, const shapes::Taps& taps, int64_t start,
              const int64_t* firsts, Dtype dtype, const Tensor& to) {
  const ResamplePass pass{count_elements(from.shape().first(dim)),
                          from.size(dim),
                          to.size(dim),
                          count_elements(from.shape().from(dim + 1)),
                          firsts,
                          taps.bounds.data<int64_t>() + start,
                          taps.shift};
  const Tensor source = contiguous(from, dtype);
  const Staged target(to, dtype);
  with_type<kFullFloats | set_of(Dtype::UInt8)>(dtype, [&]<class S>() {
    using T = std::conditional_t<std::is_integral_v<S>, int32_t, S>;
    TC_ACTIVE_ISA(
        resample_pass<S, T>(pass, taps.weights.data<T>(), source.data<S>(), target.data<S>()));
  });
  target.commit();
}

// A whole pass. Halves are converted a strip at a time.
void run_pass_in_strips(const Tensor& from, int64_t dim, const shapes::Taps& taps, Dtype dtype,
                        const Tensor& to) {
  const int64_t *firsts = taps.first.data<int64_t>(), *bounds = taps.bounds.data<int64_t>();
  const int64_t larger = std::max(from.numel(), to.numel()), most = piece_size(larger);
  const int64_t last = from.rank() - 1;
  const int64_t cut = dim == last ? last - 1 : to.size(dim) >= 32 ? dim : last;
  if ((from.dtype() == dtype && to.dtype() == dtype) || larger <= 2 * most || to.size(cut) < 32) {
    return run_pass(from, dim, taps, 0, firsts, dtype, to);
  }
  const auto visit = [&](const Slab& slab) {
    if (cut != dim)
      return run_pass(slab.rows_of(from), dim, taps, 0, firsts, dtype, slab.rows_of(to));
    // Only the inputs that these outputs read.
    int64_t low = from.size(dim) - 1, high = 0;
    for (int64_t i = slab.start; i < slab.start + slab.length; ++i) {
      if (bounds[i] == bounds[i + 1]) continue;
      low = std::min(low, firsts[i]), high = std::max(high, firsts[i] + bounds[i + 1] - bounds[i]);
    }
    std::vector<int64_t> moved(firsts + slab.start, firsts + slab.start + slab.length);
    for (int64_t& first : moved) first -= low;
    const Slab read{from.shape(), dim, low, std::max<int64_t>(high - low, 1)};
    run_pass(read.rows_of(from), dim, taps, slab.start, moved.data(), dtype, slab.rows_of(to));
  };
  for_each_slab(to.shape(), cut, visit, to.numel() / (larger / most));
}

void resize(const Tensor& source, std::string_view name, bool align_corners, Span<double> scales,
            bool is_gradient, const Tensor& result) {
  if (result.numel() == 0) return;
  const shapes::Filter filter = shapes::filter_named(name);
  const Dtype dtype = widened(source.dtype());
  const auto axis = [&](int64_t dim) {
    return shapes::ResampledAxis{(is_gradient ? result : source).size(dim),
                                 (is_gradient ? source : result).size(dim), filter, align_corners,
                                 scales.empty() ? 0 : scales[dim - 2]};
  };
  // The last dimension costs the most for each element, so it goes when there are the fewest.
  // Bytes are rounded after each pass, so for them the order is fixed.
  Dims order;
  for (int64_t dim = 2; dim < source.rank(); ++dim) {
    if (dtype != Dtype::UInt8 && result.size(dim) < source.size(dim)) order.push_back(dim);
  }
  for (int64_t dim = source.rank() - 1; dim >= 2; --dim) {
    const bool is_listed = dtype != Dtype::UInt8 && result.size(dim) < source.size(dim);
    if (!is_listed && !shapes::is_identity(axis(dim), dtype)) order.push_back(dim);
  }
  if (order.empty()) return copy(result, source);

  const MemoryFormat format = source.suggested_format();
  std::vector<shapes::Taps> taps;
  for (const int64_t dim : order) {
    taps.push_back(shapes::taps_of(axis(dim), dtype));
    if (is_gradient) taps.back() = shapes::transposed(taps.back(), result.size(dim));
  }
  // A few planes go through all the passes together, so that what lies between those stays small.
  const bool grows = result.numel() > source.numel();
  const auto resize_planes = [&](const auto& pieces) {
    const Tensor target = in_memory_order(pieces[!grows], format);
    Tensor from = in_memory_order(pieces[grows], format);
    for (int64_t i = 0; i < order.size(); ++i) {
      const int64_t in_memory = order[i] - (format != MemoryFormat::Contiguous);
      Dims shape = from.shape();
      shape[in_memory] = result.size(order[i]);
      const Tensor to = i + 1 == order.size() ? target : empty(shape, dtype);
      run_pass_in_strips(from, in_memory, taps[i], dtype, to);
      from = to;
    }
  };
  const std::array both = grows ? std::array{result, source} : std::array{source, result};
  if (format == MemoryFormat::Contiguous || source.dtype() != dtype) {
    return for_each_piece_of_images(both, source.rank() - 2, format, resize_planes);
  }
  // Cutting the channels would cost two copies that are otherwise not needed.
  for_each_piece(both, 1, piece_size(both[0].numel()),
                 [&](const auto& pieces, IntSpan) { resize_planes(pieces); });
}

}  // namespace

void resample(const Tensor& input, IntSpan, std::string_view filter, bool align_corners,
              Span<double> scales, const Tensor& result) {
  resize(input, filter, align_corners, scales, false, result);
}

void resample_backward(const Tensor& grad, IntSpan, std::string_view filter, bool align_corners,
                       Span<double> scales, const Tensor& result) {
  resize(grad, filter, align_corners, scales, true, result);
}

}  // namespace tc::cpu
