#include "generated/arranging.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/rows.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

// Keeps the part of each row from column `row + diagonal` on if `upper`, or else up to it.
void triangle(const Tensor& input, int64_t diagonal, bool upper, const Tensor& result) {
  if (!result.numel()) return;
  const int64_t rows = input.size(-2), columns = input.size(-1), itemsize = input.itemsize();
  diagonal = std::clamp(diagonal, -rows, columns);
  const bool copied = !input.is_contiguous();
  if (copied) copy(result, input);
  parallel_for(result.numel() / columns, kMoveGrain / columns, [&](int64_t begin, int64_t end) {
    const int64_t width = columns * itemsize;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t cut =
          std::clamp<int64_t>(row % rows + diagonal + !upper, 0, columns) * itemsize;
      const int64_t kept = row * width + (upper ? cut : 0), length = upper ? width - cut : cut;
      if (!copied) std::memcpy(result.bytes() + kept, input.bytes() + kept, length);
      std::memset(result.bytes() + row * width + (upper ? 0 : cut), 0, width - length);
    }
  });
}

}  // namespace

void tril(const Tensor& input, int64_t diagonal, const Tensor& result) {
  triangle(input, diagonal, false, result);
}

void triu(const Tensor& input, int64_t diagonal, const Tensor& result) {
  triangle(input, diagonal, true, result);
}

void flip(const Tensor& input, IntSpan dims, const Tensor& result) {
  if (!result.numel()) return;
  const uint64_t flipped = dim_mask(dims, input.rank());
  const char* first = input.bytes();
  Dims strides(input.strides());
  for (int64_t d = 0; d < input.rank(); ++d) {
    if (!(flipped >> d & 1)) continue;
    first += (input.size(d) - 1) * strides[d] * input.itemsize();
    strides[d] = -strides[d];
  }
  const Rows rows = rows_for(input.dtype(), Combine::Replace);
  Walk walk(result.shape());
  walk.add(result).add(first, strides, input.itemsize()).in_memory_order().merge();
  parallel_for(walk.count(), kMoveGrain, [&](int64_t begin, int64_t end) {
    walk.run(begin, end, [&](char* const* data, const int64_t* steps, int64_t length) {
      rows.plain({data[0], steps[0]}, {data[1], steps[1]}, length);
    });
  });
}

void repeat_positions(const Tensor& repeats, std::optional<int64_t> output_size,
                      const Tensor& result) {
  // A private copy, so that the counts that size the result are the ones that fill it.
  const Tensor copied = empty(repeats.shape(), Dtype::Int64);
  copy(copied, repeats);
  const IntSpan counts(copied.data<int64_t>(), copied.numel());
  int64_t total = 0;
  for (const int64_t count : counts) {
    TC_CHECK(count >= 0, "the count ", count, " is negative");
    TC_CHECK(!__builtin_add_overflow(total, count, &total), "the sum of counts overflows 64 bits");
  }
  TC_CHECK(output_size.value_or(total) == total, "output_size is ", *output_size,
           ", but the counts add up to ", total);
  result.resize({total});
  const Staged staged(result, Dtype::Int64);
  int64_t* next = staged.data<int64_t>();
  for (int64_t i = 0; i < counts.size(); ++i) next = std::fill_n(next, counts[i], i);
  staged.commit();
}

}  // namespace tc::cpu
