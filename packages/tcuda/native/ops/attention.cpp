// Attention in memory that is linear in the length: fused kernels where they apply, and otherwise
// general products over blocks of queries.
#include "kernels/attention.h"

#include <algorithm>

#include "launch/kernel.h"
#include "ops/copying.h"
#include "ops/products.h"

namespace tcuda {
namespace {

using tc::Attention, tc::Heads, tc::kAttentionThreads, tc::kOwnedRows;

constexpr int64_t kWidestFused = 128, kFewestKeysInPart = 256, kBlocksPerProcessor = 4;
constexpr int64_t kBlockScores = 1 << 24;

// A dimension that the tensor lacks, or has once, is repeated.
Heads heads_of(const Tensor& tensor) {
  if (!tensor) return {};
  const auto stride = [&](int64_t dim) {
    return -dim <= tensor.rank() && tensor.size(dim) > 1 ? tensor.stride(dim) : 0;
  };
  Heads heads{tensor.address(), stride(-4), stride(-3), stride(-2), stride(-1)};
  if (heads.column_stride != 1) return heads;
  const int64_t steps = heads.batch_stride | heads.head_stride | heads.row_stride | tensor.size(-1);
  heads.packed = (reinterpret_cast<int64_t>(heads.data) | steps * tensor.itemsize()) % 16 == 0;
  return heads;
}

// What is broadcast stays so.
Tensor converted(const Tensor& mask, Dtype dtype) {
  Dims distinct = mask.shape();
  for (int64_t d = 0; d < mask.rank(); ++d) {
    if (mask.stride(d) == 0) distinct[d] = 1;
  }
  return contiguous(mask.view(distinct, mask.strides(), mask.offset()), dtype);
}

// How a fused kernel is instantiated and launched.
struct Tiling {
  Dtype dtype;
  int64_t width, tile, shared_bytes;
  bool masked;

  template <class... Arguments>
  void launch(Kernel& kernel, Extent blocks, const Arguments&... arguments) const {
    kernel({dtype, width, tile, masked})({blocks, kAttentionThreads, shared_bytes}, arguments...);
  }
};

// The arguments that both ops have, from `query` on.
struct Problem {
  Problem(const Call& call, bool backward, const Tensor& output, const Tensor& statistics)
      : query(call.tensor(backward)),
        key(call.tensor(backward + 1)),
        value(call.tensor(backward + 2)),
        mask(call.tensor(backward + 3)),
        wide(widened(query.dtype())) {
    const Tensor& kept = call.tensor(backward ? 9 : 6);
    const Dtype dtype = query.dtype();
    const int64_t widest = std::max(query.size(3), value.size(3));
    const int64_t width = widest <= 32 ? 32 : widest <= 64 ? 64 : 128;
    // As large as leaves room for two blocks or more on a processor, in registers and in memory.
    const int64_t tile = (is_half(dtype) ? 64 : 32) / (backward && width == 128 ? 2 : 1);
    const int64_t rows = (1 + backward) * kOwnedRows + 4 * tile;
    tiling = {dtype, width, tile, rows * (width * itemsize(dtype) + 16), mask || kept};
    constexpr int64_t kStaticBytes = 2048;
    fuses = wide == Dtype::Float32 && widest <= kWidestFused && active_gpu().architecture >= 80 &&
            tiling.shared_bytes + kStaticBytes <= active_gpu().most_shared_bytes;

    Attention::MaskKind kind = Attention::kWideBias;
    if (!mask || mask.dtype() == Dtype::Bool) {
      kind = Attention::kVisible;
    } else if (fuses && mask.dtype() == dtype) {
      kind = Attention::kBias;
    } else if (mask.dtype() != wide) {
      mask = converted(mask, wide);
    }
    a = {.batches = query.size(0),
         .heads = query.size(1),
         .group = query.size(1) / key.size(1),
         .queries = query.size(2),
         .keys = key.size(2),
         .width = query.size(3),
         .value_width = value.size(3),
         .scale = call.number(backward + 5),
         .kept_scale = call.number(backward ? 10 : 7),
         .is_causal = call.flag(backward + 4),
         .mask_kind = kind,
         .query = heads_of(query),
         .key = heads_of(key),
         .value = heads_of(value),
         .output = heads_of(output),
         .statistics = heads_of(statistics),
         .mask = heads_of(mask),
         .kept = heads_of(kept)};
  }

  const Tensor &query, &key, &value;
  Tensor mask;
  Dtype wide;
  Tiling tiling;
  bool fuses;
  Attention a;
};

// ---- Fused

void attend_fused(Attention a, const Tiling& tiling) {
  static Kernel attend("attention.cuh", "attend"), join("attention.cuh", "join_key_parts");
  if (a.queries == 1 && !a.is_causal) {
    // The heads of a group become the queries of one head, which reads their keys once.
    for (Heads* heads : {&a.query, &a.output, &a.statistics, &a.mask, &a.kept}) {
      heads->row_stride = heads->head_stride;
      heads->head_stride *= a.group;
    }
    a.queries = a.group, a.heads /= a.group, a.group = 1;
  }
  const int64_t matrices = a.batches * a.heads, blocks = matrices * ceil_div(a.queries, kOwnedRows);
  // Too few queries to fill the GPU share out the keys.
  const int64_t wanted = std::min({kBlocksPerProcessor * active_gpu().processors / blocks,
                                   a.keys / kFewestKeysInPart, int64_t{kAttentionThreads}});
  const bool fills = a.queries > kOwnedRows / 2 && blocks >= active_gpu().processors;
  if (wanted < 2 || fills || a.is_causal) {
    return tiling.launch(attend, blocks, a, tc::KeyParts{1, a.keys, nullptr});
  }
  const int64_t keys = ceil_div(a.keys, wanted * tiling.tile) * tiling.tile;
  const int64_t count = ceil_div(a.keys, keys);
  const Tensor partials = empty({matrices, a.queries, count, a.value_width + 2}, Dtype::Float32);
  const tc::KeyParts parts{count, keys, reinterpret_cast<float*>(partials.address())};
  tiling.launch(attend, {blocks, count}, a, parts);
  join({tiling.dtype})({matrices * a.queries, kAttentionThreads}, a, parts);
}

void differentiate_fused(const Call& call, const Attention& a, const Tiling& tiling) {
  static Kernel for_queries("attention.cuh", "query_gradient");
  static Kernel for_keys("attention.cuh", "key_gradients");
  const int64_t matrices = a.batches * a.heads;
  const Tensor overlaps = empty({matrices, a.queries}, Dtype::Float32);
  const tc::AttentionGradients grads{heads_of(call.tensor(0)), heads_of(call.result(0)),
                                     heads_of(call.result(1)), heads_of(call.result(2)),
                                     overlaps.address()};
  tiling.launch(for_queries, matrices * ceil_div(a.queries, kOwnedRows), a, grads);
  tiling.launch(for_keys, matrices / a.group * ceil_div(a.keys, kOwnedRows), a, grads);
}

// ---- In blocks, on contiguous operands of the wide dtype

class Blocks {
 public:
  explicit Blocks(const Problem& problem)
      : a_(problem.a),
        dtype_(problem.wide),
        matrices_(a_.batches * a_.heads / a_.group),
        rows_(a_.group * a_.queries),
        height_(std::clamp<int64_t>(kBlockScores / a_.keys, 1, rows_)),
        depth_(std::clamp<int64_t>(kBlockScores / (a_.keys * height_), 1, matrices_)) {}

  Tensor new_scores() const { return empty({depth_, height_, a_.keys}, dtype_); }

  template <class Visit>
  void for_each(Visit visit) {
    for (int64_t matrix = 0; matrix < matrices_; matrix += depth_) {
      for (int64_t row = 0; row < rows_; row += height_) {
        now_ = {matrix, std::min(depth_, matrices_ - matrix), row, std::min(height_, rows_ - row)};
        visit();
      }
    }
  }

  // scores = per_query per_key'
  void compare(const Tensor& scores, const Tensor& per_query, const Tensor& per_key) const {
    multiply(dtype_, {now_.rows, a_.keys, per_key.size(3), now_.matrices, of_queries(per_query),
                      transposed(of_keys(per_key)), of_scores(scores)});
  }
  // per_query = scores per_key
  void mix_keys(const Tensor& per_query, const Tensor& scores, const Tensor& per_key) const {
    multiply(dtype_, {now_.rows, per_key.size(3), a_.keys, now_.matrices, of_scores(scores),
                      of_keys(per_key), of_queries(per_query)});
  }
  // per_key = scores' per_query, summed over the blocks
  void mix_queries(const Tensor& per_key, const Tensor& scores, const Tensor& per_query) const {
    const tc::Matrices result = of_keys(per_key);
    multiply(dtype_,
             {a_.keys, per_key.size(3), now_.rows, now_.matrices, transposed(of_scores(scores)),
              of_queries(per_query), result, now_.first_row ? result : tc::Matrices{}});
  }

  template <class... Scores>
  void for_rows(Kernel& kernel, const Scores&... scores) const {
    const int64_t threads = std::min<int64_t>(ceil_div(a_.keys, 128) * 32, kThreads);
    kernel({dtype_})({now_.matrices * now_.rows, threads}, a_, now_, scores...);
  }

 private:
  tc::Matrices part_of(const Tensor& tensor, int64_t rows, int64_t first_row) const {
    const int64_t width = tensor.size(3), start = (now_.first_matrix * rows + first_row) * width;
    return {tensor.address() + start * tensor.itemsize(), width, 1, rows * width};
  }
  tc::Matrices of_queries(const Tensor& x) const { return part_of(x, rows_, now_.first_row); }
  tc::Matrices of_keys(const Tensor& x) const { return part_of(x, a_.keys, 0); }
  tc::Matrices of_scores(const Tensor& x) const {
    return {x.address(), a_.keys, 1, now_.rows * a_.keys};
  }

  const Attention& a_;
  const Dtype dtype_;
  const int64_t matrices_, rows_, height_, depth_;
  tc::QueryBlock now_ = {};
};

void attend_in_blocks(const Call& call, const Problem& p) {
  static Kernel weigh("attention_rows.cuh", "weigh_scores");
  Blocks blocks(p);
  const Tensor query = contiguous(p.query, p.wide), key = contiguous(p.key, p.wide);
  const Tensor value = contiguous(p.value, p.wide), scores = blocks.new_scores();
  const Staged output(call.result(0), p.wide);
  blocks.for_each([&] {
    blocks.compare(scores, query, key);
    blocks.for_rows(weigh, scores);
    blocks.mix_keys(*output, scores, value);
  });
  output.commit();
}

void differentiate_in_blocks(const Call& call, const Problem& p) {
  static Kernel differentiate("attention_rows.cuh", "differentiate_scores");
  Blocks blocks(p);
  const Tensor query = contiguous(p.query, p.wide), key = contiguous(p.key, p.wide);
  const Tensor value = contiguous(p.value, p.wide), given = contiguous(call.tensor(0), p.wide);
  const Tensor scores = blocks.new_scores(), grad_scores = blocks.new_scores();
  const Staged grad_query(call.result(0), p.wide), grad_key(call.result(1), p.wide),
      grad_value(call.result(2), p.wide);
  blocks.for_each([&] {
    blocks.compare(scores, query, key);
    blocks.compare(grad_scores, given, value);
    blocks.for_rows(differentiate, scores, grad_scores);
    blocks.mix_keys(*grad_query, grad_scores, key);
    blocks.mix_queries(*grad_key, grad_scores, query);
    blocks.mix_queries(*grad_value, scores, given);
  });
  for (const Staged* result : {&grad_query, &grad_key, &grad_value}) result->commit();
}

const Provides forward({"_tiled_attention"}, [](const Call& call) {
  if (call.result(0).numel() == 0 || call.tensor(2).numel() == 0) {
    for (int i = 0; i < 2; ++i) fill(call.result(i), {});
    return;
  }
  const Problem problem(call, false, call.result(0), call.result(1));
  problem.fuses ? attend_fused(problem.a, problem.tiling) : attend_in_blocks(call, problem);
});

const Provides backward({"_tiled_attention_backward"}, [](const Call& call) {
  if (call.tensor(0).numel() == 0 || call.tensor(3).numel() == 0) {
    for (int i = 0; i < 3; ++i) fill(call.result(i), {});
    return;
  }
  const Problem problem(call, true, call.tensor(7), call.tensor(8));
  problem.fuses ? differentiate_fused(call, problem.a, problem.tiling)
                : differentiate_in_blocks(call, problem);
});

}  // namespace
}  // namespace tcuda
