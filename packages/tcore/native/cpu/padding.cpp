#include "shapes/padding.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/places.h"
#include "generated/arranging.h"
#include "shapes/slicing.h"

namespace tc::cpu {
namespace {

// Where position `p` of a padded dimension comes from.
int64_t source_of(int64_t p, int64_t size, int64_t before, int64_t after, Border border) {
  const int64_t c = p - before;
  if (c >= 0 && c < size) return c;
  if (border == Border::Replicate) return c < 0 ? 0 : size - 1;
  if (border == Border::Reflect) return c < 0 ? -c : 2 * (size - 1) - c;
  // A negative width crops first, and what is left wraps around.
  const int64_t kept = size + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  return c < 0 ? c + kept : c - kept;
}

// Calls visit(places of `inner`, part of `outer`) for the columns before, within and after the
// last dimension of `inner`. Those within need an offset only for each row, and move as runs.
template <class Visit>
void for_each_band(const Tensor& inner, const Tensor& outer, IntSpan pad, Border border,
                   Visit visit) {
  const int64_t last = inner.rank() - 1, first = inner.rank() - pad.size() / 2;
  const int64_t columns = outer.size(last);
  const int64_t cuts[] = {0, std::clamp<int64_t>(pad[0], 0, columns),
                          std::clamp<int64_t>(pad[0] + inner.size(last), 0, columns), columns};
  for (int band = 0; band < 3; ++band) {
    const int64_t start = cuts[band], width = cuts[band + 1] - start;
    if (width == 0) continue;
    const Tensor part = narrowed(outer, last, start, width);
    Dims table_shape(part.shape().from(first)), strides(inner.strides());
    if (band == 1) table_shape.back() = 1;
    const Tensor table = empty(table_shape, Dtype::Int64);
    int64_t* const offsets = table.data<int64_t>();
    offsets[0] = 0;
    // The table grows by a dimension at a time, from the last, as copies of what it has so far.
    for (int64_t dim = last, filled = 1; dim >= first; filled *= table_shape[dim-- - first]) {
      const IntSpan widths = pad.from(2 * (last - dim));
      for (int64_t p = table_shape[dim - first] - 1; p >= 0; --p) {
        const int64_t source =
            source_of(dim == last ? start + p : p, inner.size(dim), widths[0], widths[1], border);
        const int64_t shift = source * inner.stride(dim) * inner.itemsize();
        for (int64_t i = 0; i < filled; ++i) offsets[p * filled + i] = offsets[i] + shift;
      }
      if (dim < last || band != 1) strides[dim] = 0;
    }
    visit(Places{inner, part.shape(), strides, table}, part);
  }
}

}  // namespace

void constant_pad(const Tensor& input, IntSpan pad, Scalar value, const Tensor& result) {
  Tensor source = input, target = result;
  for (int64_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = input.rank() - 1 - i / 2, before = pad[i], after = pad[i + 1];
    const int64_t cropped = before < 0 ? -before : 0;
    const int64_t length = input.size(dim) - cropped + (after < 0 ? after : 0);
    source = narrowed(source, dim, cropped, length);
    target = narrowed(target, dim, before + cropped, length);
  }
  if (target.numel() < result.numel()) fill(result, value);
  copy(target, source);
}

void border_pad(const Tensor& input, IntSpan pad, std::string_view mode, const Tensor& result) {
  if (result.numel()) for_each_band(input, result, pad, border_named(mode), read_places);
}

void border_pad_backward(const Tensor& grad, IntSpan, IntSpan pad, std::string_view mode,
                         const Tensor& result) {
  const Staged sums(result, widened(result.dtype()));
  fill(sums.tensor(), 0);
  if (grad.numel()) {
    const Tensor values = is_half(grad.dtype()) ? contiguous(grad, Dtype::Float32) : grad;
    for_each_band(
        sums.tensor(), values, pad, border_named(mode),
        [](const Places& places, const Tensor& part) { write_places(places, part, Combine::Add); });
  }
  sums.commit();
}

}  // namespace tc::cpu
