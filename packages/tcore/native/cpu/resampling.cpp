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

void run_pass(const Tensor& from, int64_t dim, const shapes::Taps& taps, const Tensor& to) {
  const ResamplePass pass{count_elements(from.shape().first(dim)),
                          from.size(dim),
                          to.size(dim),
                          count_elements(from.shape().from(dim + 1)),
                          taps.first.data<int64_t>(),
                          taps.bounds.data<int64_t>(),
                          taps.shift};
  with_type<kFullFloats | set_of(Dtype::UInt8)>(from.dtype(), [&]<class S>() {
    using T = std::conditional_t<std::is_integral_v<S>, int32_t, S>;
    TC_ACTIVE_ISA(resample_pass<S, T>(pass, taps.weights.data<T>(), from.data<S>(), to.data<S>()));
  });
}

// The same between any dtypes and layouts, which are converted a strip at a time.
void convert_and_run_pass(const Tensor& from, int64_t dim, const shapes::Taps& taps, Dtype dtype,
                          const Tensor& to) {
  const auto convert_and_run = [&](const Tensor& source, const Tensor& target) {
    const Staged staged(target, dtype);
    run_pass(contiguous(source, dtype), dim, taps, staged.tensor());
    staged.commit();
  };
  const int64_t last = from.rank() - 1, cut = dim == last ? last - 1 : last;
  const Tensor& larger = from.numel() > to.numel() ? from : to;
  const int64_t most = piece_size(larger.numel());
  if ((from.dtype() == dtype && to.dtype() == dtype) || larger.numel() <= 2 * most ||
      from.size(cut) < (dim == last ? 64 : 256)) {
    return convert_and_run(from, to);
  }
  const auto visit = [&](const Slab& slab) {
    convert_and_run(slab.rows_of(from), slab.rows_of(to));
  };
  for_each_slab(larger.shape(), cut, visit, most);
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
      convert_and_run_pass(from, in_memory, taps[i], dtype, to);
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
