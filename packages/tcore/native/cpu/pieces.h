// Cutting several tensors alike into pieces, whose converted copies stay small.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/slabs.h"

namespace tc::cpu {

// The elements in a piece of so many. It ignores the threads, so results may depend on it.
inline int64_t piece_size(int64_t elements) { return std::max<int64_t>(elements / 16, 1 << 15); }

// Calls body(pieces, coordinates of their first element) in row-major order. Only the first
// `cuttable` dimensions are cut, which all the tensors share, until the first tensor's piece has at
// most `most` elements. Any tensor but the first may be null.
template <size_t N, class Body>
void for_each_piece(const std::array<Tensor, N>& tensors, int64_t cuttable, int64_t most,
                    const Body& body, Dims start = {}) {
  const Tensor& first = tensors[0];
  start.resize(cuttable, 0);
  int64_t dim = 0;
  while (dim < cuttable && first.size(dim) == 1) ++dim;
  if (dim == cuttable || first.numel() <= most) return body(tensors, start);
  const auto visit = [&](const Slab& slab) {
    std::array<Tensor, N> pieces;
    for (size_t i = 0; i < N; ++i) {
      if (tensors[i]) pieces[i] = slab.rows_of(tensors[i]);
    }
    Dims moved = start;
    moved[dim] += slab.start;
    for_each_piece(pieces, cuttable, most, body, moved);
  };
  for_each_slab(first.shape(), dim, visit, most);
}

// The same if the first tensor holds many halves, and otherwise one call. It takes no coordinates.
template <size_t N, class Body>
void for_each_piece_of_halves(const std::array<Tensor, N>& tensors, int64_t cuttable,
                              const Body& body, int64_t least = 0) {
  const int64_t count = tensors[0].numel();
  if (!is_half(tensors[0].dtype()) || count < 1 << 19) return body(tensors);
  for_each_piece(tensors, cuttable, std::max(piece_size(count), least),
                 [&](const auto& pieces, IntSpan) { body(pieces); });
}

// The same for images, which keep their last `spatial` dimensions whole. Channels that come last
// are taken a cache line at a time.
template <size_t N, class Body>
void for_each_piece_of_images(const std::array<Tensor, N>& tensors, int64_t spatial,
                              MemoryFormat format, const Body& body) {
  const Tensor& first = tensors[0];
  const int64_t plane = count_elements(first.shape().last(spatial));
  const int64_t least = format == MemoryFormat::Contiguous
                            ? 0
                            : std::min(64 / first.itemsize(), first.size(1)) * plane;
  for_each_piece(tensors, first.rank() - spatial, std::max(piece_size(first.numel()), least),
                 [&](const auto& pieces, IntSpan) { body(pieces); });
}

}  // namespace tc::cpu
