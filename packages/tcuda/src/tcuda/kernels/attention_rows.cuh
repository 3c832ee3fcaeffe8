// The softmax between the products of attention, for what the fused kernels do not take. A block
// has one query's row of scores.
#pragma once

#include "attention_scores.cuh"

namespace tc {

template <class T>
struct ScoreRow {
  const Attention& a;
  Head head;
  int64_t query, start;

  ScoreRow(const Attention& a, const QueryBlock& block) : a(a), start(blockIdx.x * a.keys) {
    const int64_t matrix = block.first_matrix + blockIdx.x / block.rows;
    const int64_t row = matrix * a.group * a.queries + block.first_row + blockIdx.x % block.rows;
    head = {row / a.queries / a.heads, row / a.queries % a.heads};
    query = row % a.queries;
  }

  T masked(T product, int64_t key) const {
    if (a.is_causal && key > query) return lowest<T>();
    return product * to<T>(a.scale) + (a.mask.data ? bias_of<T>(a, head, query, key) : 0);
  }
  T kept(int64_t key) const { return a.kept.data ? dropout_factor<T>(a, head, query, key) : 1; }
};

// Turns the products of queries and keys into the weights of the values.
template <class T>
__global__ void weigh_scores(const __grid_constant__ Attention a, QueryBlock block, T* scores) {
  const ScoreRow<T> row(a, block);
  scores += row.start;
  T largest = lowest<T>(), sum = 0;
  for (const int64_t k : each_in_block(a.keys))
    largest = math::maximum(largest, scores[k] = row.masked(scores[k], k));
  largest = block_reduce(largest, Larger{});
  for (const int64_t k : each_in_block(a.keys))
    sum += scores[k] = math::exp(scores[k] - shift_for(largest));
  sum = block_reduce(sum, Plus{});
  const T share = reciprocal_or_zero(sum);
  for (const int64_t k : each_in_block(a.keys)) scores[k] *= share * row.kept(k);
  if (threadIdx.x == 0) write_statistics(a, row.head, row.query, largest, sum);
}

// The same, and turns the weights' gradient into that of the products.
template <class T>
__global__ void differentiate_scores(const __grid_constant__ Attention a, QueryBlock block,
                                     T* scores, T* grads) {
  const ScoreRow<T> row(a, block);
  scores += row.start, grads += row.start;
  const T largest = *element<T>(a.statistics, row.head, row.query, 0);
  const T share = reciprocal_or_zero(*element<T>(a.statistics, row.head, row.query, 1));
  T overlap = 0;
  for (const int64_t k : each_in_block(a.keys)) {
    scores[k] = math::exp(math::minimum(T(0), row.masked(scores[k], k) - largest)) * share;
    overlap += scores[k] * (grads[k] *= row.kept(k));
  }
  overlap = block_reduce(overlap, Plus{});
  for (const int64_t k : each_in_block(a.keys)) {
    grads[k] = scores[k] * (grads[k] - overlap) * to<T>(a.scale);
    scores[k] *= row.kept(k);
  }
}

}  // namespace tc
