// Fused attention for float32 and the halves, with heads of up to Width features.
//
// A block owns 64 queries (or keys), and tiles of Tile keys (or queries) stream past them through
// two buffers. Scores stay in registers, and the softmax is a running maximum and sum. The backward
// pass computes the weights p again, once for the queries' gradient and once for the others, so it
// needs no atomics and gives the same bits every time:
//
//   grad_scores = scale * p * (grad_output value' - sum(grad_output * output))
#pragma once

#include "attention_scores.cuh"
#include "warp_products.cuh"

namespace tc {

inline float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.4426950408889634f));
  return x;
#else
  return __expf(x);
#endif
}

// One instruction each. A NaN score that they skip still reaches the sum of the weights.
inline float larger_number(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return b > a ? b : a;
#endif
}
inline float at_most_zero(float x) { return -larger_number(0, -x); }

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

// Starts to fill a tile with the rows from `first` on, and with zeros beyond the matrix.
template <int Rows, int Width, class T>
__forceinline__ void fetch(T* tile, const Heads& heads, Head head, int64_t first, int64_t rows,
                           int columns) {
  constexpr int kPitch = Width + kChunk<T>, kAcross = Width / kChunk<T>;
  constexpr int kDown = kAttentionThreads / kAcross;
  const T* const start = element<T>(heads, head, first);
  const int left = smaller(rows - first, Rows);
  if (heads.packed) {
    const int row = threadIdx.x / kAcross, column = threadIdx.x % kAcross * kChunk<T>;
    const T* from = start + row * heads.row_stride + column;
#pragma unroll
    for (int r = 0; r < Rows; r += kDown, from += kDown * heads.row_stride) {
      const bool present = row + r < left && column < columns;
      start_copy(tile + (row + r) * kPitch + column, present ? from : start, present);
    }
    return;
  }
#pragma unroll 1
  for (int i = threadIdx.x; i < Rows * Width; i += kAttentionThreads) {
    const int row = i / Width, column = i % Width;
    tile[row * kPitch + column] = row < left && column < columns
                                      ? start[row * heads.row_stride + column * heads.column_stride]
                                      : to<T>(0.f);
  }
}

// Writes a warp's 16 rows, as far as the matrix goes.
template <class T, int Width>
__forceinline__ void write_rows(const Heads& heads, Head head, int64_t first, int64_t rows,
                                int columns, const Fragments<Width>& values) {
#pragma unroll
  for (int item = 0; item < 4; item += 2) {
    if (first + fragment_row(item) >= rows) continue;
    T* const row = element<T>(heads, head, first + fragment_row(item));
#pragma unroll
    for (int f = 0; f < Width / 8; ++f) {
      const int column = fragment_column(f, 0);
      if (column >= columns) continue;
      const Pack<T, 2> pair{{{to<T>(values[f][item]), to<T>(values[f][item + 1])}}};
      if (heads.packed) {
        store_pack(row + column, pair);
      } else {
        row[column * heads.column_stride] = pair[0];
        if (column + 1 < columns) row[(column + 1) * heads.column_stride] = pair[1];
      }
    }
  }
}

// A warp's scores: 16 queries by Tile keys from this corner, or 16 keys by Tile queries.
template <class T, int Tile, bool Masked, bool KeysAreRows>
struct Scores {
  const Attention& a;
  Head head;
  int64_t query, key;

  static int query_of(int f, int i) {
    return KeysAreRows ? fragment_column(f, i) : fragment_row(i);
  }
  static int key_of(int f, int i) { return KeysAreRows ? fragment_row(i) : fragment_column(f, i); }
  static constexpr int kQueries = KeysAreRows ? Tile : 16, kKeys = KeysAreRows ? 16 : Tile;

  bool are_hidden() const {
    return query >= a.queries || key >= a.keys || (a.is_causal && key >= query + kQueries);
  }

  // Calls visit(fragment, item, query, key), with the nearest score for those beyond the matrix.
  template <class Visit>
  __forceinline__ void each_position(Visit visit) const {
    each_item<Tile>([&](int f, int i) {
      visit(f, i, smaller(query + query_of(f, i), a.queries - 1),
            smaller(key + key_of(f, i), a.keys - 1));
    });
  }

  __forceinline__ void scale_and_mask(Fragments<Tile>& x) const {
    each_item<Tile>([&](int f, int i) { x[f][i] *= a.scale.single; });
    if (Masked && a.mask.data)
      each_position(
          [&](int f, int i, int64_t q, int64_t k) { x[f][i] += bias_of<T>(a, head, q, k); });
    const int keys = smaller(a.keys - key, kKeys);
    const int lead = a.is_causal ? smaller(query - key, kKeys) : kKeys;
    if (keys == kKeys && lead == kKeys) return;
    each_item<Tile>([&](int f, int i) {
      if (key_of(f, i) >= keys || key_of(f, i) > query_of(f, i) + lead) x[f][i] = lowest<float>();
    });
  }

  __forceinline__ void drop(Fragments<Tile>& x) const {
    if (!Masked || !a.kept.data) return;
    each_position([&](int f, int i, int64_t q, int64_t k) {
      x[f][i] *= dropout_factor<float>(a, head, q, k);
    });
  }
};

// The blocks of all heads for one position come together. With a causal mask the last queries and
// the first keys have the most work, so they start first.
struct Owner {
  Head head;
  int64_t first, warp_first;

  Owner(unsigned batches, unsigned heads, bool from_end) {
    const unsigned block = from_end ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    head = {block / heads % batches, block % heads};
    first = int64_t(block / heads / batches) * kOwnedRows;
    warp_first = first + threadIdx.x / kWarp * 16;
  }
};

// Calls visit(key, keys, values) for each tile of [first, end) that the block's queries may see.
template <int Tile, int Width, class T, class Visit>
__forceinline__ void each_key_tile(const Attention& a, const Owner& own, T* buffers, int64_t first,
                                   int64_t end, Visit visit) {
  constexpr int kSize = Tile * (Width + kChunk<T>);
  const Head shared{own.head.batch, unsigned(own.head.index) / unsigned(a.group)};
  if (a.is_causal) end = smaller(end, smaller(own.first + kOwnedRows, a.queries));
  int turn = 0;
#pragma unroll 1
  for (int64_t key = first - Tile; key < end; key += Tile, turn ^= 1) {
    if (key >= first) await_copies();
    if (key + Tile < end) {
      T* const next = buffers + (turn ^ 1) * 2 * kSize;
      fetch<Tile, Width>(next, a.key, shared, key + Tile, a.keys, a.width);
      fetch<Tile, Width>(next + kSize, a.value, shared, key + Tile, a.keys, a.value_width);
    }
    if (key >= first) visit(key, buffers + turn * 2 * kSize, buffers + (turn * 2 + 1) * kSize);
  }
}

template <class T, int Width, int Tile, bool Masked>
__global__ void __launch_bounds__(kAttentionThreads)
    attend(const __grid_constant__ Attention a, KeyParts parts) {
  constexpr int kPitch = Width + kChunk<T>;
  const Owner own(a.batches, a.heads, true);
  T* const queries = dynamic_shared<T>();
  fetch<kOwnedRows, Width>(queries, a.query, own.head, own.first, a.queries, a.width);

  Fragments<Width> output{};
  float largest[2] = {lowest<float>(), lowest<float>()}, sums[2] = {};
  const int64_t first = blockIdx.y * parts.keys;
  each_key_tile<Tile, Width>(
      a, own, queries + kOwnedRows * kPitch, first, smaller(first + parts.keys, a.keys),
      [&](int64_t key, const T* keys, const T* values) {
        const Scores<T, Tile, Masked, false> scores{a, own.head, own.warp_first, key};
        if (scores.are_hidden()) return;
        auto x = dot_rows<Tile, Width>(queries + threadIdx.x / kWarp * 16 * kPitch, keys);
        scores.scale_and_mask(x);
        float now[2] = {largest[0], largest[1]}, shifts[2], decays[2];
        each_item<Tile>([&](int f, int i) { now[i / 2] = larger_number(now[i / 2], x[f][i]); });
#pragma unroll
        for (int r = 0; r < 2; ++r) {
          now[r] = warp_reduce(now[r], [](float p, float q) { return larger_number(p, q); }, 4);
          shifts[r] = shift_for(now[r]);
          decays[r] = fast_exp(largest[r] - shifts[r]);
          largest[r] = now[r];
          sums[r] *= decays[r];
        }
        each_item<Tile>(
            [&](int f, int i) { sums[i / 2] += x[f][i] = fast_exp(x[f][i] - shifts[i / 2]); });
        each_item<Width>([&](int f, int i) { output[f][i] *= decays[i / 2]; });
        scores.drop(x);
        add_weighted_rows<Tile, Width>(output, x, values);
      });

  const int64_t pitch = a.value_width + 2, row_stride = parts.count * pitch;
  const Heads partials{parts.partials + blockIdx.y * pitch, a.heads * a.queries * row_stride,
                       a.queries * row_stride, row_stride, 1};
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    sums[r] = warp_reduce(sums[r], Plus{}, 4);
    const int64_t query = own.warp_first + fragment_row(2 * r);
    if (query >= a.queries || lane_index() % 4) continue;
    if (parts.count == 1) {
      write_statistics(a, own.head, query, largest[r], sums[r]);
    } else {
      float* const statistics = element<float>(partials, own.head, query, a.value_width);
      statistics[0] = largest[r], statistics[1] = sums[r];
    }
  }
  if (parts.count > 1) {
    write_rows<float, Width>(partials, own.head, own.warp_first, a.queries, a.value_width, output);
    return;
  }
  const float shares[2] = {reciprocal_or_zero(sums[0]), reciprocal_or_zero(sums[1])};
  each_item<Width>([&](int f, int i) { output[f][i] *= shares[i / 2]; });
  write_rows<T, Width>(a.output, own.head, own.warp_first, a.queries, a.value_width, output);
}

// A block for each query, with a thread for each part and then for each feature.
template <class T>
__global__ void join_key_parts(const __grid_constant__ Attention a, KeyParts parts) {
  __shared__ float factors[kAttentionThreads];
  const int64_t pitch = a.value_width + 2, query = blockIdx.x % a.queries;
  const int64_t matrix = blockIdx.x / a.queries, i = threadIdx.x;
  const Head head{matrix / a.heads, matrix % a.heads};
  const float* const partials = parts.partials + blockIdx.x * parts.count * pitch;
  const float* const statistics = partials + i * pitch + a.value_width;
  const float own = i < parts.count ? statistics[0] : lowest<float>();
  const float largest = block_reduce(own, Larger{});
  factors[i] = fast_exp(own - shift_for(largest));
  const float sum = block_reduce(i < parts.count ? statistics[1] * factors[i] : 0, Plus{});
  if (i == 0) write_statistics(a, head, query, largest, sum);
  if (i >= a.value_width) return;
  float total = 0;
#pragma unroll 8
  for (int part = 0; part < parts.count; ++part)
    total += factors[part] * partials[part * pitch + i];
  *element<T>(a.output, head, query, i) = to<T>(total * reciprocal_or_zero(sum));
}

// What the backward pass needs to know of a query. It is all zeros beyond the last one.
struct alignas(16) QueryTerms {
  float largest, share, overlap;

  float weight(float score) const { return fast_exp(at_most_zero(score - largest)) * share; }
};

inline QueryTerms terms_of(const Attention& a, Head head, int64_t query, float overlap) {
  return {*element<float>(a.statistics, head, query, 0),
          reciprocal_or_zero(*element<float>(a.statistics, head, query, 1)), overlap};
}

inline float* overlap_of(const Attention& a, const AttentionGradients& grads, Head head,
                         int64_t query) {
  return static_cast<float*>(grads.overlaps) + (head.batch * a.heads + head.index) * a.queries +
         query;
}

// Also writes the overlaps.
template <class T, int Width, int Tile, bool Masked>
__global__ void __launch_bounds__(kAttentionThreads)
    query_gradient(const __grid_constant__ Attention a,
                   const __grid_constant__ AttentionGradients grads) {
  constexpr int kPitch = Width + kChunk<T>, kSize = kOwnedRows * kPitch;
  static_assert(4 * Tile >= kOwnedRows, "the outputs pass through the buffers");
  const Owner own(a.batches, a.heads, true);
  T *const queries = dynamic_shared<T>(), *const given = queries + kSize,
           *const buffers = given + kSize;
  fetch<kOwnedRows, Width>(queries, a.query, own.head, own.first, a.queries, a.width);
  fetch<kOwnedRows, Width>(given, grads.output, own.head, own.first, a.queries, a.value_width);
  fetch<kOwnedRows, Width>(buffers, a.output, own.head, own.first, a.queries, a.value_width);
  await_copies();

  const int warp_start = threadIdx.x / kWarp * 16 * kPitch;
  float overlaps[2] = {};
  each_item<Width>([&](int f, int i) {
    const int at = warp_start + fragment_row(i) * kPitch + fragment_column(f, i);
    overlaps[i / 2] += widen(given[at]) * widen(buffers[at]);
  });
  QueryTerms terms[2] = {};
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    const float overlap = warp_reduce(overlaps[r], Plus{}, 4);
    const int64_t query = own.warp_first + fragment_row(2 * r);
    if (query >= a.queries) continue;
    terms[r] = terms_of(a, own.head, query, overlap);
    if (lane_index() % 4 == 0) *overlap_of(a, grads, own.head, query) = overlap;
  }
  __syncthreads();

  Fragments<Width> total{};
  each_key_tile<Tile, Width>(
      a, own, buffers, 0, a.keys, [&](int64_t key, const T* keys, const T* values) {
        const Scores<T, Tile, Masked, false> scores{a, own.head, own.warp_first, key};
        if (scores.are_hidden()) return;
        auto x = dot_rows<Tile, Width>(queries + warp_start, keys);
        scores.scale_and_mask(x);
        auto grad = dot_rows<Tile, Width>(given + warp_start, values);
        scores.drop(grad);
        each_item<Tile>([&](int f, int i) {
          grad[f][i] = terms[i / 2].weight(x[f][i]) * (grad[f][i] - terms[i / 2].overlap);
        });
        add_weighted_rows<Tile, Width>(total, grad, keys);
      });
  each_item<Width>([&](int f, int i) { total[f][i] *= a.scale.single; });
  write_rows<T, Width>(grads.query, own.head, own.warp_first, a.queries, a.width, total);
}

template <class T, int Width, int Tile, bool Masked>
__global__ void __launch_bounds__(kAttentionThreads)
    key_gradients(const __grid_constant__ Attention a,
                  const __grid_constant__ AttentionGradients grads) {
  constexpr int kPitch = Width + kChunk<T>, kOwned = kOwnedRows * kPitch, kSize = Tile * kPitch;
  __shared__ QueryTerms terms[2][Tile];
  const Owner own(a.batches, unsigned(a.heads) / unsigned(a.group), false);
  T *const keys = dynamic_shared<T>(), *const values = keys + kOwned,
           *const buffers = values + kOwned;
  fetch<kOwnedRows, Width>(keys, a.key, own.head, own.first, a.keys, a.width);
  fetch<kOwnedRows, Width>(values, a.value, own.head, own.first, a.keys, a.value_width);

  const int warp_start = threadIdx.x / kWarp * 16 * kPitch;
  const int64_t first = a.is_causal ? own.first : 0;
  Fragments<Width> key_total{}, value_total{};
#pragma unroll 1
  for (int member = 0; member < a.group; ++member) {
    const Head head{own.head.batch, own.head.index * a.group + member};
    if (member) __syncthreads();
    int turn = 0;
#pragma unroll 1
    for (int64_t query = first - Tile; query < a.queries; query += Tile, turn ^= 1) {
      if (query >= first) await_copies();
      if (const int64_t next = query + Tile; next < a.queries) {
        T* const to = buffers + (turn ^ 1) * 2 * kSize;
        fetch<Tile, Width>(to, a.query, head, next, a.queries, a.width);
        fetch<Tile, Width>(to + kSize, grads.output, head, next, a.queries, a.value_width);
        if (const int64_t q = next + threadIdx.x; threadIdx.x < Tile) {
          terms[turn ^ 1][threadIdx.x] =
              q < a.queries ? terms_of(a, head, q, *overlap_of(a, grads, head, q)) : QueryTerms{};
        }
      }
      const Scores<T, Tile, Masked, true> scores{a, head, query, own.warp_first};
      if (query < first || scores.are_hidden()) continue;
      const T *const queries = buffers + turn * 2 * kSize, *const given = queries + kSize;
      auto x = dot_rows<Tile, Width>(keys + warp_start, queries);
      scores.scale_and_mask(x);
      auto grad = dot_rows<Tile, Width>(values + warp_start, given);
      scores.drop(grad);
      each_item<Tile>([&](int f, int i) {
        const QueryTerms term = terms[turn][fragment_column(f, i)];
        x[f][i] = term.weight(x[f][i]);
        grad[f][i] = x[f][i] * (grad[f][i] - term.overlap);
      });
      scores.drop(x);
      add_weighted_rows<Tile, Width>(value_total, x, given);
      add_weighted_rows<Tile, Width>(key_total, grad, queries);
    }
  }
  await_own_copies();  // of keys that no query sees
  each_item<Width>([&](int f, int i) { key_total[f][i] *= a.scale.single; });
  write_rows<T, Width>(grads.key, own.head, own.warp_first, a.keys, a.width, key_total);
  write_rows<T, Width>(grads.value, own.head, own.warp_first, a.keys, a.value_width, value_total);
}

}  // namespace tc
