// Brings the operands of attention to rows of float32 or float64, in place where they are so.
#include "cpu/attention.h"

#include "cpu/copy.h"
#include "cpu/pieces.h"
#include "generated/attention.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

bool has_rows_of(const Tensor& tensor, Dtype dtype) {
  return tensor.dtype() == dtype && (tensor.stride(3) == 1 || tensor.size(3) == 1);
}

Tensor expanded(const Tensor& tensor, IntSpan shape) {
  return tensor.view(shape, broadcast_strides(tensor, shape), tensor.offset());
}

// With an element for each score. Null stays null.
Tensor whole_mask(const Tensor& mask, const Tensor& query, const Tensor& key) {
  return mask ? expanded(mask, {query.size(0), query.size(1), query.size(2), key.size(2)}) : mask;
}

// How many leading dimensions can be cut: the batch, and the heads unless they share keys.
int64_t independent_dims(const Tensor& query, const Tensor& key) {
  return query.size(1) == key.size(1) ? 2 : 1;
}

// Keeps alive the copies that an Attention points to.
class Operands {
 public:
  // What is broadcast over batches, heads or rows stays so in a copy.
  template <class T>
  Heads<T> read(const Tensor& tensor, Dtype dtype = kDtypeOf<T>) {
    if (has_rows_of(tensor, dtype)) return heads_of<T>(tensor);
    Dims distinct = tensor.shape();
    for (int d = 0; d < 3; ++d) {
      if (tensor.stride(d) == 0) distinct[d] = 1;
    }
    const Tensor copied =
        contiguous(tensor.view(distinct, tensor.strides(), tensor.offset()), dtype);
    return heads_of<T>(read_.emplace_back(expanded(copied, tensor.shape())));
  }
  template <class T>
  Heads<T> write(const Tensor& tensor) {
    if (has_rows_of(tensor, kDtypeOf<T>)) return heads_of<T>(tensor);
    return heads_of<T>(written_.emplace_back(tensor, kDtypeOf<T>).tensor());
  }
  void commit() const {
    for (const Staged& result : written_) result.commit();
  }

  // All but the output and the statistics. The mask is whole.
  template <class T>
  Attention<T> describe(const Tensor& query, const Tensor& key, const Tensor& value,
                        const Tensor& mask, bool is_causal, double scale, const Tensor& kept,
                        double kept_scale) {
    Attention<T> attention{.batches = query.size(0),
                           .heads = query.size(1),
                           .group = query.size(1) / key.size(1),
                           .queries = query.size(2),
                           .keys = key.size(2),
                           .width = query.size(3),
                           .value_width = value.size(3),
                           .scale = static_cast<T>(scale),
                           .is_causal = is_causal,
                           .query = read<T>(query),
                           .key = read<T>(key),
                           .value = read<T>(value)};
    if (kept) attention.kept = read<uint8_t>(kept, Dtype::Bool);
    attention.kept_scale = static_cast<T>(kept_scale);
    if (!mask) return attention;
    if (mask.dtype() == Dtype::Bool) {
      attention.visible = read<uint8_t>(mask, Dtype::Bool);
    } else {
      attention.bias = read<T>(mask);
    }
    return attention;
  }

 private:
  template <class T>
  static Heads<T> heads_of(const Tensor& tensor) {
    return {tensor.data<T>(), tensor.stride(0), tensor.stride(1), tensor.stride(2)};
  }

  std::vector<Tensor> read_;
  std::vector<Staged> written_;
};

}  // namespace

void attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
               bool is_causal, double scale, const Tensor& kept, double kept_scale,
               const Tensor& output, const Tensor& statistics) {
  if (output.numel() == 0 || value.numel() == 0) {
    fill(output, 0);
    return fill(statistics, 0);
  }
  const std::array tensors{query, key,    value,     whole_mask(mask, query, key),
                           kept,  output, statistics};
  with_type<kFullFloats>(statistics.dtype(), [&]<class T>() {
    for_each_piece_of_halves(tensors, independent_dims(query, key), [&](const auto& pieces) {
      const auto& [q, k, v, visible, staying, y, totals] = pieces;
      Operands operands;
      Attention<T> attention =
          operands.describe<T>(q, k, v, visible, is_causal, scale, staying, kept_scale);
      attention.output = operands.write<T>(y);
      attention.statistics = operands.write<T>(totals);
      TC_ACTIVE_ISA(attend(attention));
      operands.commit();
    });
  });
}

void attention_backward(const Tensor& grad, const Tensor& query, const Tensor& key,
                        const Tensor& value, const Tensor& mask, bool is_causal, double scale,
                        const Tensor& output, const Tensor& statistics, const Tensor& kept,
                        double kept_scale, const Tensor& grad_query, const Tensor& grad_key,
                        const Tensor& grad_value) {
  if (output.numel() == 0 || value.numel() == 0) {
    for (const Tensor& result : {grad_query, grad_key, grad_value}) fill(result, 0);
    return;
  }
  const std::array tensors{query,      key,      value,      whole_mask(mask, query, key),
                           kept,       output,   statistics, grad,
                           grad_query, grad_key, grad_value};
  with_type<kFullFloats>(statistics.dtype(), [&]<class T>() {
    const auto differentiate = [&](const auto& pieces) {
      const auto& [q, k, v, visible, staying, y, totals, dy, dq, dk, dv] = pieces;
      Operands operands;
      Attention<T> attention =
          operands.describe<T>(q, k, v, visible, is_causal, scale, staying, kept_scale);
      attention.output = operands.read<T>(y);
      attention.statistics = operands.read<T>(totals);
      const AttentionGradients<T> gradients{operands.read<T>(dy), operands.write<T>(dq),
                                            operands.write<T>(dk), operands.write<T>(dv)};
      TC_ACTIVE_ISA(attend_backward(attention, gradients));
      operands.commit();
    };
    // Larger pieces than in the forward pass, since few heads are slower to share among threads.
    for_each_piece_of_halves(tensors, independent_dims(query, key), differentiate,
                             query.numel() / 4);
  });
}

}  // namespace tc::cpu
