#include "generated/joining.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "generated/reshaping.h"
#include "shapes/joining.h"
#include "shapes/slicing.h"
#include "tensor/geometry.h"

namespace tc::cpu {
namespace {

constexpr int64_t kGrainBytes = 1 << 17;
// Below this many bytes a piece, a strided copy of each tensor beats a memcpy for each piece.
constexpr int64_t kShortestPiece = 24;
constexpr int64_t kFewPieces = 64;

// Seen as bytes, the result is a matrix, and each input fills some columns of every row.
struct Columns {
  const char* data;
  int64_t start, width;
};

// Whether `tensor` lies in memory as its part of `result` would, were that part alone.
bool has_same_order(const Tensor& tensor, const Tensor& result) {
  return tensor.dtype() == result.dtype() &&
         (result.is_contiguous() ? tensor.is_contiguous()
                                 : tensor.is_contiguous(result.suggested_format()));
}

// Fills bytes [begin, end) of the result.
void copy_pieces(Span<Columns> inputs, int64_t row_bytes, char* result, int64_t begin,
                 int64_t end) {
  int64_t row = begin / row_bytes, column = begin % row_bytes;
  int64_t i = 0;
  for (int64_t last = inputs.size() - 1; i < last;) {
    const int64_t middle = (i + last + 1) / 2;
    inputs[middle].start <= column ? i = middle : last = middle - 1;
  }
  for (int64_t skipped = column - inputs[i].start; begin < end; skipped = 0) {
    const int64_t rest = inputs[i].width - skipped;
    const int64_t count = rest < end - begin ? rest : end - begin;
    std::memcpy(result + begin, inputs[i].data + row * inputs[i].width + skipped, count);
    begin += count;
    if (++i == inputs.size()) i = 0, ++row;
  }
}

// False, with nothing written, unless the inputs can be moved as plain runs of bytes.
bool join_bytes(TensorSpan tensors, int64_t dim, const Tensor& result) {
  // A dimension of size 1 has an arbitrary stride; its one input is then copied whole.
  if (result.size(dim) == 1) return false;
  const int64_t position_bytes = result.stride(dim) * result.itemsize();
  SmallVector<Columns, 8> inputs;
  int64_t row_bytes = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.numel()) continue;
    if (!has_same_order(tensor, result)) return false;
    inputs.push_back({tensor.bytes(), row_bytes, tensor.size(dim) * position_bytes});
    row_bytes += inputs.back().width;
  }
  const int64_t total = result.numel() * result.itemsize();
  if (row_bytes < kShortestPiece * inputs.size() && total > kFewPieces * row_bytes) return false;
  parallel_for(total, kGrainBytes, [&](int64_t begin, int64_t end) {
    copy_pieces(inputs, row_bytes, result.bytes(), begin, end);
  });
  return true;
}

}  // namespace

void cat(TensorSpan tensors, int64_t dim, const Tensor& result) {
  if (!result.numel()) return;
  dim = wrap_dim(dim, result.rank());
  if (join_bytes(tensors, dim, result)) return;
  int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.numel()) continue;
    copy(narrowed(result, dim, start, tensor.size(dim)), tensor);
    start += tensor.size(dim);
  }
}

void stack(TensorSpan tensors, int64_t dim, const Tensor& result) {
  dim = wrap_dim(dim, result.rank());
  if (dim == tensors[0].rank()) return cat(with_last_dim(tensors), dim, result);
  Dims shape(tensors[0].shape());
  shape[dim] *= tensors.size();
  cat(tensors, dim, shapes::view(result, shape));
}

}  // namespace tc::cpu
