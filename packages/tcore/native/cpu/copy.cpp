#include "cpu/copy.h"

#include "cpu/cast.h"
#include "cpu/isa/copy_loops.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "generated/copying.h"
#include "tensor/geometry.h"
#include "tensor/walk.h"

namespace tc::cpu {
namespace {

constexpr int64_t kGrain = 1 << 15;
constexpr int64_t kShortRow = 8;  // shorter rows are copied along the other axis of their tile
constexpr int kTarget = 0, kSource = 1;

int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

void copy_run(Row to, Row from, int64_t count) {
  parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    cast_row({to.data + begin * to.step, to.step, to.dtype},
             {from.data + begin * from.step, from.step, from.dtype}, end - begin);
  });
}

// A strided copy, cut into tiles. One axis of a tile is the target's fastest dimension. The other
// is the source's fastest where that is another one, so that both sides use whole cache lines.
class TiledCopy {
 public:
  TiledCopy(const Walk& walk, Dtype to, Dtype from)
      : walk_(walk), dims_(walk.dims()), to_(to), from_(from) {
    int64_t fastest = dims_[0].steps[kSource];
    for (int64_t d = 1; d < dims_.size(); ++d) {
      const int64_t step = dims_[d].steps[kSource];
      if (step != 0 && step < fastest) {
        fastest = step;
        partner_ = d;
        transposes_ = true;
      }
    }
    const int64_t narrowest = smaller(dims_[0].size, dims_[partner_].size);
    if (narrowest < kShortRow && (transposes_ || dims_[0].size < kShortRow)) {
      width_ = height_ = 1024;
    } else if (transposes_) {
      width_ = height_ = kTransposeTile;
    } else {
      width_ = smaller(dims_[0].size, kGrain);
      height_ = kGrain / width_;
    }
    across_ = (dims_[0].size + width_ - 1) / width_;
    down_ = (dims_[partner_].size + height_ - 1) / height_;
  }

  void run() const {
    const int64_t tiles = walk_.count() / (dims_[0].size * dims_[partner_].size) * across_ * down_;
    parallel_for(tiles, kGrain / (walk_.count() / tiles), [&](int64_t begin, int64_t end) {
      for (int64_t tile = begin; tile < end; ++tile) copy_tile(tile);
    });
  }

 private:
  void copy_tile(int64_t tile) const {
    Walk::Dim along = dims_[0], other = dims_[partner_];
    char* start[2] = {walk_.start(kTarget), walk_.start(kSource)};
    const auto advance = [&](const Walk::Dim& dim, int64_t position) {
      for (const int side : {kTarget, kSource}) start[side] += position * dim.steps[side];
    };
    const int64_t column = tile % across_ * width_, row = tile / across_ % down_ * height_;
    advance(along, column);
    advance(other, row);
    for (int64_t d = 1, rest = tile / across_ / down_; rest > 0; ++d) {
      if (d == partner_) continue;
      advance(dims_[d], rest % dims_[d].size);
      rest /= dims_[d].size;
    }
    along.size = smaller(width_, along.size - column);
    other.size = smaller(height_, other.size - row);

    const int64_t size = itemsize(to_);
    if (transposes_ && to_ == from_ && (size == 4 || size == 8) && along.steps[kTarget] == size &&
        other.steps[kSource] == size && smaller(along.size, other.size) >= kSmallestTransposeTile) {
      const Scratch<char> buffer(kTransposeBufferBytes);
      return TC_ACTIVE_ISA(transpose_tile)(start[kTarget], other.steps[kTarget], start[kSource],
                                           along.steps[kSource], along.size, other.size, size,
                                           buffer.data());
    }
    if (along.size < kShortRow && other.size > along.size) std::swap(along, other);
    cast_rows({start[kTarget], along.steps[kTarget], to_}, other.steps[kTarget],
              {start[kSource], along.steps[kSource], from_}, other.steps[kSource], along.size,
              other.size);
  }

  const Walk& walk_;
  Span<Walk::Dim> dims_;
  Dtype to_, from_;
  int64_t partner_ = 1;  // the dimension that is a tile's second axis
  bool transposes_ = false;
  int64_t width_, height_;  // of a tile
  int64_t across_, down_;   // tiles along each axis
};

void copy_strided(Walk& walk, Dtype to, Dtype from) {
  const Span<Walk::Dim> dims = walk.in_memory_order().merge().dims();
  if (dims.size() > 1) return TiledCopy(walk, to, from).run();
  copy_run({walk.start(kTarget), dims[0].steps[kTarget], to},
           {walk.start(kSource), dims[0].steps[kSource], from}, walk.count());
}

}  // namespace

void copy(const Tensor& target, const Tensor& source) {
  if (target.numel() == 0) return;
  if (const Overlap shared = overlap(target, source); shared != Overlap::None) {
    if (shared == Overlap::Same && target.dtype() == source.dtype()) return;
    const Tensor staged = empty_like(source, source.dtype(), Device());
    copy(staged, source);
    return copy(target, staged);
  }
  if (target.is_contiguous() && source.is_contiguous() && target.shape() == source.shape()) {
    return copy_run(dense_row(target.bytes(), target.dtype()),
                    dense_row(source.bytes(), source.dtype()), target.numel());
  }
  copy_strided(Walk(target.shape()).add(target).add(source), target.dtype(), source.dtype());
}

void fill(const Tensor& target, const Scalar& value) {
  if (target.numel() == 0) return;
  const Dtype dtype = target.dtype();
  alignas(16) char element[16];
  value.store(element, dtype);
  if (target.is_contiguous()) {
    return copy_run(dense_row(target.bytes(), dtype), {element, 0, dtype}, target.numel());
  }
  copy_strided(Walk(target.shape()).add(target).add(element, Dims(target.rank()), 0), dtype, dtype);
}

Tensor contiguous(const Tensor& tensor, Dtype dtype) {
  if (!tensor || (tensor.is_contiguous() && tensor.dtype() == dtype)) return tensor;
  Tensor result = empty(tensor.shape(), dtype);
  copy(result, tensor);
  return result;
}

void copy_into(const Tensor& input, const Tensor& src, bool) {
  if (input.device().is_cpu()) copy(input, src);
}

void fill_with_number(const Tensor& input, Scalar value) { fill(input, value); }

void fill_with_tensor(const Tensor& input, const Tensor& value) {
  fill(input, Scalar::load(value.bytes(), value.dtype()));
}

void zero(const Tensor& input) { fill(input, 0); }

void clone(const Tensor& input, std::optional<MemoryFormat>, const Tensor& result) {
  copy(result, input);
}

void to_copy(const Tensor& input, std::optional<Dtype>, std::optional<Device>, bool,
             std::optional<MemoryFormat>, const Tensor& result) {
  if (result.device().is_cpu()) copy(result, input);
}

}  // namespace tc::cpu
