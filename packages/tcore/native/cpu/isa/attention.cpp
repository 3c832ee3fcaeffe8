// The softmax is kept as a running maximum and sum for each query, so only a strip of queries by a
// tile of keys is ever held. The backward pass computes the weights p again from those two numbers:
//
//   grad_scores = scale * p * (grad_output value' - sum(grad_output * output))
#include "cpu/attention.h"

#include "cpu/determinism.h"
#include "cpu/gemm.h"
#include "cpu/isa/packing.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/math.h"
#include "cpu/simd/sweep.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kStrip = 96;          // queries
constexpr int64_t kDiagonalStrip = 32;  // less, where a causal mask wastes the strip's corner
constexpr int64_t kFewQueries = 3;      // too few to repay packing the keys
constexpr int64_t kEnoughTasks = 8;
constexpr int64_t kTaskWork = 128 << 10;

template <class T>
constexpr T kInfinity = static_cast<T>(__builtin_inf());

template <class T>
TC_INLINE T* row_of(const Heads<T>& heads, int64_t batch, int64_t head, int64_t row) {
  return heads.data + batch * heads.batch_stride + head * heads.head_stride +
         row * heads.row_stride;
}

template <class T>
TC_INLINE GemmInput rows_from(const Heads<T>& heads, int64_t batch, int64_t head, int64_t row) {
  return {row_of(heads, batch, head, row), heads.row_stride, 1};
}

// A packed tile of keys or values fits the level 1 cache.
template <class T>
int64_t keys_per_tile(const Attention<T>& a) {
  if (a.queries <= kFewQueries) return even_piece(a.keys, 512, 32);
  const int64_t fit = (32 << 10) / (sizeof(T) * larger(a.width, a.value_width)) / 32 * 32;
  return smaller(round_up(a.keys, 32), larger(32, smaller(fit, 256)));
}

// The right-hand side of the products of all the strips with one tile.
template <class T>
class TileOperand {
 public:
  TileOperand(const Attention<T>& a, int64_t rows, int64_t columns)
      : packs_(a.queries > kFewQueries),
        pitch_(round_up(columns, kLanes<T>)),
        packed_(packs_ ? rows * pitch_ : 0) {}

  void load(GemmInput from, int64_t rows, int64_t columns) {
    if (packs_) pack_rows(from, rows, columns, packed_.data(), pitch_);
    input = packs_ ? GemmInput{packed_.data(), pitch_, 1} : from;
  }
  // Packed rows end in zeros, and whole vectors of them multiply fastest.
  int64_t padded(int64_t columns) const { return packs_ ? round_up(columns, kLanes<T>) : columns; }

  GemmInput input;

 private:
  bool packs_;
  int64_t pitch_;
  Scratch<T> packed_;
};

// Queries [query, query + queries) of one head against keys [key, key + keys).
struct Strip {
  int64_t batch, head, query, queries, key, keys;
};

// Cuts `whole` into strips, without the queries and keys that a causal mask keeps apart.
template <class T, class Visit>
TC_INLINE void each_strip(const Attention<T>& a, const Strip& whole, Visit visit) {
  const int64_t end = whole.query + whole.queries;
  Strip strip = whole;
  if (a.is_causal) strip.query = larger(whole.query, whole.key);
  for (; strip.query < end; strip.query += strip.queries) {
    const bool on_diagonal = a.is_causal && strip.query + 1 < whole.key + whole.keys;
    strip.queries = smaller(end - strip.query, on_diagonal ? kDiagonalStrip : kStrip);
    if (a.is_causal) strip.keys = smaller(whole.keys, strip.query + strip.queries - whole.key);
    visit(strip);
  }
}

// The strip's masked scores. Each row is filled with -inf to a multiple of kLanes.
template <class T>
void compute_scores(const Attention<T>& a, const Strip& s, const TileOperand<T>& keys, T* scores,
                    int64_t pitch) {
  gemm_serial(Gemm<T>{.m = s.queries,
                      .n = keys.padded(s.keys),
                      .k = a.width,
                      .a = rows_from(a.query, s.batch, s.head, s.query),
                      .b = keys.input,
                      .c = {scores, pitch, 1},
                      .alpha = a.scale});
  const int64_t count = s.keys;
  for (int64_t query = s.query; query < s.query + s.queries; ++query, scores += pitch) {
    if (a.bias.data) {
      const T* const bias = row_of(a.bias, s.batch, s.head, query) + s.key;
      sweep<T>(count, [=](auto at) {
        store(scores + at.offset, load(scores + at.offset) + at.load(bias));
      });
    } else if (a.visible.data) {
      const uint8_t* const visible = row_of(a.visible, s.batch, s.head, query) + s.key;
      T* __restrict const row = scores;
      for (int64_t j = 0; j < count; ++j) row[j] += visible[j] ? T{0} : -kInfinity<T>;
    }
    const int64_t seen = a.is_causal ? smaller(count, query + 1 - s.key) : count;
    if (seen == count && count % kLanes<T> == 0) continue;
    for (int64_t j = seen / kLanes<T> * kLanes<T>; j < count; j += kLanes<T>) {
      store(scores + j,
            select(first_lanes<T>(seen - j), load(scores + j), broadcast(-kInfinity<T>)));
    }
  }
}

// A query that has seen only -inf so far must get weights of 0, not exp(-inf + inf).
template <class V>
TC_INLINE V shift_for(V largest) {
  return largest == -__builtin_inff() ? V{} : largest;
}

// Turns scores into weights, and rescales what earlier tiles added to `sums` and `outputs`. Each
// step covers all the rows, so that they overlap in the processor.
template <class T>
void update_softmax(const Strip& s, T* scores, int64_t pitch, T* largest, T* sums, T* outputs,
                    int64_t output_pitch) {
  const int64_t rows = s.queries, count = s.keys;
  T shifts[kStrip] = {}, decays[kStrip];
  for (int64_t i = 0; i < rows; ++i) {
    const T* const row = scores + i * pitch;
    Vec<T> even = broadcast(largest[i]), odd = load(row);
    int64_t j = kLanes<T>;
    for (; j + kLanes<T> < count; j += 2 * kLanes<T>) {
      even = max(even, load(row + j));
      odd = max(odd, load(row + j + kLanes<T>));
    }
    if (j < count) even = max(even, load(row + j));
    shifts[i] = reduce_max(max(even, odd));
  }
  sweep<T>(rows, [&](auto at) {
    const Vec<T> now = load(shifts + at.offset), shift = shift_for(now);
    store(decays + at.offset, exp_nonpositive(at.load(largest) - shift));
    store(shifts + at.offset, shift);
    at.store(largest, now);
  });
  for (int64_t i = 0; i < rows; ++i) {
    T* const row = scores + i * pitch;
    const Vec<T> shift = broadcast(shifts[i]);
    Vec<T> sum{};
    for (int64_t j = 0; j < count; j += kLanes<T>) {
      const Vec<T> weights = exp_nonpositive(load(row + j) - shift);
      store(row + j, weights);
      sum += weights;
    }
    const T decay = decays[i];
    sums[i] = sums[i] * decay + reduce_sum(sum);
    if (s.key == 0 || decay == 1) continue;
    T* const output = outputs + i * output_pitch;
    for (int64_t j = 0; j < output_pitch; j += kLanes<T>)
      store(output + j, load(output + j) * decay);
  }
}

// Applies the dropout to a strip of weights, or of their gradients.
template <class T>
__attribute__((noinline)) void drop(const Attention<T>& a, const Strip& s, T* rows, int64_t pitch) {
  if (!a.kept.data) return;
  const int64_t count = s.keys;
  const T scale = a.kept_scale;
  for (int64_t i = 0; i < s.queries; ++i) {
    const uint8_t* const kept = row_of(a.kept, s.batch, s.head, s.query + i) + s.key;
    T* __restrict const row = rows + i * pitch;
    for (int64_t j = 0; j < count; ++j) row[j] *= static_cast<T>(kept[j] != 0) * scale;
  }
}

template <class T>
TC_INLINE T reciprocal_or_zero(T sum) {
  return sum == 0 ? 0 : 1 / sum;
}

template <class T>
void attend_queries(const Attention<T>& a, int64_t batch, int64_t head, int64_t first,
                    int64_t count) {
  const int64_t tile = keys_per_tile(a), pitch = round_up(a.value_width, kLanes<T>);
  const int64_t reach = a.is_causal ? smaller(a.keys, first + count) : a.keys;
  TileOperand<T> keys(a, a.width, tile), values(a, tile, a.value_width);
  const Scratch<T> scores(smaller(count, kStrip) * tile), outputs(count * pitch);
  const Scratch<T> largest(count), sums(count);
  for (int64_t i = 0; i < count; ++i) largest[i] = -kInfinity<T>, sums[i] = 0;

  for (int64_t key = 0; key < reach; key += tile) {
    const int64_t size = smaller(tile, reach - key);
    keys.load(transposed(rows_from(a.key, batch, head / a.group, key)), a.width, size);
    values.load(rows_from(a.value, batch, head / a.group, key), size, a.value_width);
    each_strip(a, {batch, head, first, count, key, size}, [&](const Strip& s) {
      const int64_t i = s.query - first;
      compute_scores(a, s, keys, scores.data(), tile);
      update_softmax(s, scores.data(), tile, &largest[i], &sums[i], &outputs[i * pitch], pitch);
      drop(a, s, scores.data(), tile);
      gemm_serial(Gemm<T>{.m = s.queries,
                          .n = values.padded(a.value_width),
                          .k = s.keys,
                          .a = {scores.data(), tile, 1},
                          .b = values.input,
                          .c = {&outputs[i * pitch], pitch, 1},
                          .beta = static_cast<T>(key > 0)});
    });
  }

  for (int64_t i = 0; i < count; ++i) {
    T* const statistics = row_of(a.statistics, batch, head, first + i);
    statistics[0] = shift_for(largest[i]), statistics[1] = sums[i];
    T* const to = row_of(a.output, batch, head, first + i);
    sweep<T>(a.value_width, [to, from = &outputs[i * pitch], by = reciprocal_or_zero(sums[i])](
                                auto at) { at.store(to, load(from + at.offset) * by); });
  }
}

// Turns scores into weights, and the gradient of the weights into that of the unscaled scores.
template <class T>
void differentiate_softmax(const Attention<T>& a, const Strip& s, const T* overlaps, T* scores,
                           T* grads, int64_t pitch) {
  const int64_t count = s.keys;
  for (int64_t i = 0; i < s.queries; ++i, scores += pitch, grads += pitch) {
    const T* const statistics = row_of(a.statistics, s.batch, s.head, s.query + i);
    const T largest = statistics[0], share = reciprocal_or_zero(statistics[1]);
    const T overlap = overlaps[i], scale = a.scale;
    for (int64_t j = 0; j < count; j += kLanes<T>) {
      const Vec<T> weights = exp_nonpositive(min(Vec<T>{}, load(scores + j) - largest)) * share;
      store(scores + j, weights);
      store(grads + j, (load(grads + j) - overlap) * scale * weights);
    }
  }
}

// The gradient of a tile of keys or values: a sum over the strips of all the heads that use it.
template <class T>
class TileGradient {
 public:
  TileGradient(int64_t tile, int64_t width) : tile_(tile), width_(width), sum_(tile * width) {}

  void clear() { __builtin_memset(sum_.data(), 0, tile_ * width_ * sizeof(T)); }
  // Adds factors' * the strip's rows of `per_query`.
  void add(const Strip& s, const T* factors, const Heads<T>& per_query) {
    gemm_serial(Gemm<T>{.m = s.keys,
                        .n = width_,
                        .k = s.queries,
                        .a = {factors, 1, tile_},
                        .b = rows_from(per_query, s.batch, s.head, s.query),
                        .c = {sum_.data(), width_, 1},
                        .beta = 1});
  }
  void write(T* to, int64_t row_stride, int64_t rows) const {
    for (int64_t i = 0; i < rows; ++i, to += row_stride) {
      sweep<T>(width_, [to, from = &sum_[i * width_]](auto at) { at.store(to, at.load(from)); });
    }
  }

 private:
  int64_t tile_, width_;
  Scratch<T> sum_;
};

// One head of keys and values, and the group of query heads that share it. It takes the tiles
// part, part + parts, ...; unless `part` is 0, it adds to what grad.query holds.
template <class T>
void differentiate_group(const Attention<T>& a, const AttentionGradients<T>& grad, int64_t batch,
                         int64_t shared, int64_t part, int64_t parts) {
  const int64_t tile = keys_per_tile(a), first_head = shared * a.group;
  const Scratch<T> overlaps(a.group * a.queries);
  for (int64_t member = 0; member < a.group; ++member) {
    for (int64_t i = 0; i < a.queries; ++i) {
      const T* const output = row_of(a.output, batch, first_head + member, i);
      const T* const seed = row_of(grad.output, batch, first_head + member, i);
      Vec<T> sum{};
      sweep<T>(a.value_width, [&](auto at) { sum = fma(at.load(output), at.load(seed), sum); });
      overlaps[member * a.queries + i] = reduce_sum(sum);
    }
  }

  TileOperand<T> key_columns(a, a.width, tile), key_rows(a, tile, a.width);
  TileOperand<T> value_columns(a, a.value_width, tile);
  TileGradient<T> grad_keys(tile, a.width), grad_values(tile, a.value_width);
  const int64_t strip_size = smaller(a.queries, kStrip) * tile;
  const Scratch<T> weights(strip_size), grad_scores(strip_size);
  for (int64_t key = part * tile; key < a.keys; key += parts * tile) {
    const int64_t size = smaller(tile, a.keys - key);
    key_rows.load(rows_from(a.key, batch, shared, key), size, a.width);
    key_columns.load(transposed(key_rows.input), a.width, size);
    value_columns.load(transposed(rows_from(a.value, batch, shared, key)), a.value_width, size);
    grad_keys.clear();
    grad_values.clear();
    for (int64_t member = 0; member < a.group; ++member) {
      each_strip(a, {batch, first_head + member, 0, a.queries, key, size}, [&](const Strip& s) {
        compute_scores(a, s, key_columns, weights.data(), tile);
        gemm_serial(Gemm<T>{.m = s.queries,
                            .n = value_columns.padded(s.keys),
                            .k = a.value_width,
                            .a = rows_from(grad.output, batch, s.head, s.query),
                            .b = value_columns.input,
                            .c = {grad_scores.data(), tile, 1}});
        drop(a, s, grad_scores.data(), tile);
        differentiate_softmax(a, s, &overlaps[member * a.queries + s.query], weights.data(),
                              grad_scores.data(), tile);
        drop(a, s, weights.data(), tile);
        grad_values.add(s, weights.data(), grad.output);
        grad_keys.add(s, grad_scores.data(), a.query);
        gemm_serial(
            Gemm<T>{.m = s.queries,
                    .n = a.width,
                    .k = s.keys,
                    .a = {grad_scores.data(), tile, 1},
                    .b = key_rows.input,
                    .c = {row_of(grad.query, batch, s.head, s.query), grad.query.row_stride, 1},
                    .beta = static_cast<T>(key > 0)});
      });
    }
    grad_keys.write(row_of(grad.key, batch, shared, key), grad.key.row_stride, size);
    grad_values.write(row_of(grad.value, batch, shared, key), grad.value.row_stride, size);
  }
}

// How many tasks of this many queries make a chunk that is worth a thread.
template <class T>
int64_t grain_for(const Attention<T>& a, int64_t queries) {
  return static_cast<int64_t>(kTaskWork /
                              ((queries + 4.0) * a.keys * (a.width + a.value_width) + 4096));
}

}  // namespace

template <class T>
void attend(const Attention<T>& a) {
  // Each block of queries packs the keys again, so blocks are small only when heads are few.
  const int64_t heads = a.batches * a.heads;
  const bool few_heads = (batch_invariant() ? a.heads : heads) < kEnoughTasks;
  const int64_t block = even_piece(a.queries, (few_heads ? 1 : 4) * kStrip, 32);
  const int64_t blocks = ceil_div(a.queries, block);
  const int64_t grain = grain_for(a, smaller(block, a.queries));
  parallel_for(heads * blocks, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      // Under a causal mask the last block takes longest, so it starts first.
      const int64_t head = task / blocks, first = (blocks - 1 - task % blocks) * block;
      attend_queries(a, head / a.heads, head % a.heads, first, smaller(block, a.queries - first));
    }
  });
}

template <class T>
void attend_backward(const Attention<T>& a, const AttentionGradients<T>& grad) {
  const int64_t shared = a.heads / a.group, groups = a.batches * shared;
  // With few groups, their keys are dealt out too. Each further part has its own copy of
  // grad.query.
  const int64_t parts =
      smaller(ceil_div(kEnoughTasks, groups), ceil_div(a.keys, 2 * keys_per_tile(a)));
  const int64_t rows = a.batches * a.heads * a.queries, size = rows * a.width;
  const Scratch<T> copies((parts - 1) * size);
  __builtin_memset(copies.data(), 0, (parts - 1) * size * sizeof(T));
  const int64_t grain = grain_for(a, 2 * a.group * a.queries);
  parallel_for(groups * parts, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t part = task / groups, group = task % groups, head = a.queries * a.width;
      AttentionGradients<T> own = grad;
      if (part > 0) own.query = {&copies[(part - 1) * size], a.heads * head, head, a.width};
      differentiate_group(a, own, group / shared, group % shared, part, parts);
    }
  });
  if (parts == 1) return;
  parallel_for(rows, 4096 / (a.width + 1), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t head = row / a.queries;
      T* const to = row_of(grad.query, head / a.heads, head % a.heads, row % a.queries);
      for (int64_t part = 1; part < parts; ++part) {
        const T* const from = &copies[(part - 1) * size + row * a.width];
        sweep<T>(a.width, [=](auto at) { at.store(to, at.load(to) + at.load(from)); });
      }
    }
  });
}

template void attend(const Attention<float>&);
template void attend(const Attention<double>&);
template void attend_backward(const Attention<float>&, const AttentionGradients<float>&);
template void attend_backward(const Attention<double>&, const AttentionGradients<double>&);

}  // namespace tc::cpu::TC_ISA
