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

struct Pass {
  int64_t dim;  // in the order of memory
  shapes::Taps taps;
};

// Computes the outputs from `start` on, between any dtypes and layouts. `firsts` has the first
// input of each, as a position in `from`.
void run_pass(const Tensor& from, const Pass& pass, int64_t start, const int64_t* firsts,
              Dtype dtype, const Tensor& to) {
  const ResamplePass raw{count_elements(from.shape().first(pass.dim)),
                         from.size(pass.dim),
                         to.size(pass.dim),
                         count_elements(from.shape().from(pass.dim + 1)),
                         firsts,
                         pass.taps.bounds.data<int64_t>() + start,
                         pass.taps.shift};
  const Tensor source = contiguous(from, dtype);
  const Staged target(to, dtype);
  with_type<kFullFloats | set_of(Dtype::UInt8)>(dtype, [&]<class S>() {
    using T = std::conditional_t<std::is_integral_v<S>, int32_t, S>;
    TC_ACTIVE_ISA(
        resample_pass<S, T>(raw, pass.taps.weights.data<T>(), source.data<S>(), target.data<S>()));
  });
  target.commit();
}

// The inputs that a strip of outputs reads. `firsts` gets the first of each, counted from there.
Slab inputs_of(const Slab& strip, const shapes::Taps& taps, const Tensor& from,
               std::vector<int64_t>& firsts) {
  const int64_t *first = taps.first.data<int64_t>(), *bounds = taps.bounds.data<int64_t>();
  int64_t low = from.size(strip.dim) - 1, high = 0;
  for (int64_t i = strip.start; i < strip.start + strip.length; ++i) {
    if (bounds[i] == bounds[i + 1]) continue;
    low = std::min(low, first[i]), high = std::max(high, first[i] + bounds[i + 1] - bounds[i]);
  }
  firsts.assign(first + strip.start, first + strip.start + strip.length);
  for (int64_t& position : firsts) position -= low;
  return {from.shape(), strip.dim, low, std::max<int64_t>(high - low, 1)};
}

// Halves are converted a strip at a time. A strip of a pass's own outputs also goes through the
// later passes on its own.
void run_passes(const Tensor& from, Span<Pass> passes, Dtype dtype, const Tensor& to) {
  const Pass& pass = passes[0];
  const auto then_the_rest = [&](const Tensor& target, const auto& fill_with_pass) {
    if (passes.size() == 1) return fill_with_pass(target);
    Dims shape = from.shape();
    shape[pass.dim] = target.size(pass.dim);
    const Tensor between = empty(shape, dtype);
    fill_with_pass(between);
    run_passes(between, passes.from(1), dtype, target);
  };
  const int64_t larger = std::max(from.numel(), to.numel()), strips = larger / piece_size(larger);
  const bool converts = from.dtype() != dtype || (passes.size() == 1 && to.dtype() != dtype);
  const int64_t last = from.rank() - 1;
  if (converts && strips > 1 && pass.dim != last && to.size(pass.dim) >= 32) {
    std::vector<int64_t> firsts;
    const auto visit = [&](const Slab& strip) {
      const Tensor source = inputs_of(strip, pass.taps, from, firsts).rows_of(from);
      then_the_rest(strip.rows_of(to), [&](const Tensor& target) {
        run_pass(source, pass, strip.start, firsts.data(), dtype, target);
      });
    };
    return for_each_slab(to.shape(), pass.dim, visit, to.numel() / strips);
  }
  const int64_t* const firsts = pass.taps.first.data<int64_t>();
  const int64_t cut = pass.dim == last ? last - 1 : last;
  then_the_rest(to, [&](const Tensor& target) {
    if (!converts || strips < 2 || target.size(cut) < 32) {
      return run_pass(from, pass, 0, firsts, dtype, target);
    }
    const auto visit = [&](const Slab& strip) {
      run_pass(strip.rows_of(from), pass, 0, firsts, dtype, strip.rows_of(target));
    };
    for_each_slab(target.shape(), cut, visit, target.numel() / strips);
  });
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
  std::vector<Pass> passes;
  for (const int64_t dim : order) {
    const shapes::Taps taps = shapes::taps_of(axis(dim), dtype);
    passes.push_back({dim - (format != MemoryFormat::Contiguous),
                      is_gradient ? shapes::transposed(taps, result.size(dim)) : taps});
  }
  // A few planes go through all the passes together, so that what lies between those stays small.
  const bool grows = result.numel() > source.numel();
  const auto resize_planes = [&](const auto& pieces) {
    run_passes(in_memory_order(pieces[grows], format), {passes.data(), int64_t(passes.size())},
               dtype, in_memory_order(pieces[!grows], format));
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
