#include "cpu/embedding_bag.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "generated/embedding.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskElements = 32 << 10;
constexpr int64_t kMean = 1, kMax = 2;

// Fills `starts` with each bag's first index, and then the end of the last bag.
void read_offsets(const Tensor& offsets, int64_t bags, int64_t count, int64_t* starts) {
  const Tensor given = contiguous(offsets, Dtype::Int64);
  for (int64_t i = 0; i <= bags; ++i) {
    starts[i] = i < given.numel() ? given.data<int64_t>()[i] : bags ? count : 0;
    TC_CHECK(i ? starts[i] >= starts[i - 1] && starts[i] <= count : starts[i] == 0,
             "the offsets must rise from 0 to at most the ", count, " indices, but offset ", i,
             " is ", starts[i]);
  }
}

}  // namespace

void embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool,
                   int64_t mode, bool, const Tensor& per_sample_weights, bool, int64_t padding,
                   const Tensor& output, const Tensor& offset2bag, const Tensor& bag_size,
                   const Tensor& max_indices) {
  const int64_t bags = output.size(0), width = output.size(1), count = indices.numel(),
                rows = weight.size(0);
  const Scratch<int64_t> starts(bags + 1);
  read_offsets(offsets, bags, count, starts.data());
  for (int64_t i = starts[bags]; i < count; ++i) offset2bag.data<int64_t>()[i] = -1;
  const Dtype dtype = widened(weight.dtype());
  const Tensor named = contiguous(indices, Dtype::Int64),
               factors = contiguous(per_sample_weights, dtype);
  const Staged results(output, output.dtype());
  const bool rounds = output.dtype() != dtype;
  const bool is_direct = weight.dtype() == dtype && weight.stride(1) == 1;
  const int64_t row_bytes = weight.stride(0) * weight.itemsize(),
                step = weight.stride(1) * weight.itemsize();
  const int64_t grain = kTaskElements / ((width + 16) * (1 + count / (bags + 1)));
  with_type<kFullFloats>(dtype, [&]<class T>() {
    parallel_for(
        bags, grain, [&, width, rows, padding, row_bytes, is_direct](int64_t begin, int64_t end) {
          const Scratch<T> buffer(is_direct ? 0 : BagRows<T>::kMost * width),
              unrounded(rounds ? width : 0);
          const int64_t* const index = named.data<int64_t>();
          const T* const scales = factors ? factors.data<T>() : nullptr;
          int64_t* const owners = offset2bag.data<int64_t>();
          char* const table = weight.bytes();
          BagRows<T> found;
          for (int64_t bag = begin; bag < end; ++bag) {
            char* const place = results.tensor().bytes() + bag * width * output.itemsize();
            T* const result = rounds ? unrounded.data() : reinterpret_cast<T*>(place);
            int64_t* const winners = max_indices.data<int64_t>() + bag * max_indices.size(1);
            for (int64_t j = 0; j < width; ++j) result[j] = 0;
            for (int64_t j = 0; j < max_indices.size(1); ++j) winners[j] = 0;
            int64_t size = 0;
            for (int64_t i = starts[bag], last = starts[bag + 1]; i < last; size += found.count) {
              int64_t n = 0;
              for (; i < last && n < BagRows<T>::kMost; ++i) {
                const int64_t at = index[i];
                TC_CHECK(at >= 0 && at < rows, "index ", at, " is out of range for a table of ",
                         rows, " rows");
                owners[i] = bag;
                if (at == padding) continue;
                char* const row = table + at * row_bytes;
                __builtin_prefetch(row);
                if (!is_direct)
                  cast_row(dense_row(&buffer[n * width], dtype), {row, step, weight.dtype()},
                           width);
                found.values[n] = is_direct ? reinterpret_cast<T*>(row) : &buffer[n * width];
                found.factors[n] = scales ? scales[i] : 1;
                found.indices[n++] = at;
              }
              found.count = n;
              if (mode != kMax) {
                TC_ACTIVE_ISA(add_rows<T>)(found, width, result);
              } else if (n > 0) {
                for (int64_t j = 0; size == 0 && j < width; ++j)
                  result[j] = found.values[0][j], winners[j] = found.indices[0];
                TC_ACTIVE_ISA(keep_largest<T>)(found, width, result, winners);
              }
            }
            bag_size.data<int64_t>()[bag] = size;
            for (int64_t j = 0; mode == kMean && size > 1 && j < width; ++j) result[j] /= size;
            if (rounds) cast_row(dense_row(place, output.dtype()), dense_row(result, dtype), width);
          }
        });
  });
  results.commit();
}

}  // namespace tc::cpu
