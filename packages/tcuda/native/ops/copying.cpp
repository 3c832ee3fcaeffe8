#include "ops/copying.h"

#include "launch/walk.h"
#include "ops/pointwise.h"
#include "runtime/pinned.h"

namespace tcuda {
namespace {

Kernel& identity() {
  static Kernel kernel("pointwise.cuh", "pointwise", "using Functor = Identity;");
  return kernel;
}

Tensor as_bits(const Tensor& tensor) {
  TcTensor* result;
  ext::check(api->view(tensor.get(), tensor.rank(), tensor->shape, tensor->strides, tensor.offset(),
                       int(bits_of(tensor.dtype())), &result));
  return Tensor::adopt(result);
}

// Whether the two hold their elements as the same run of bytes.
bool are_alike(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.numel() != b.numel()) return false;
  if (a.is_contiguous() && b.is_contiguous()) return true;
  return a.shape() == b.shape() && a.strides() == b.strides() && a.is_dense();
}

// Goes through tiles in shared memory, if the two are fastest along different dimensions.
bool copy_transposed(const Tensor& target, const Tensor& source) {
  constexpr int64_t kTile = 32;
  Walk walk(target.shape());
  const Span<Walk::Dim> dims = walk.add(target).add(source).in_memory_order().merge().dims();
  int64_t across = 1;
  while (across < dims.size() && dims[across].steps[1] != 1) ++across;
  if (across == dims.size() || dims.size() > kMostAxes || dims[0].steps[0] != 1 ||
      dims[0].steps[1] < 8 || dims[0].size < kTile / 2 || dims[across].size < kTile / 2) {
    return false;
  }
  Dims shape, to, from;
  for (int64_t d = dims.size() - 1; d > 0; --d) {
    if (d == across) continue;
    shape.push_back(dims[d].size);
    to.push_back(dims[d].steps[0]);
    from.push_back(dims[d].steps[1]);
  }
  Walk batch(shape);
  batch.add(to).add(from);
  const int64_t rows = dims[across].size, columns = dims[0].size;
  const int64_t tiles = ceil_div(rows, kTile) * ceil_div(columns, kTile) * batch.count();
  static Kernel transpose("copying.cuh", "transpose");
  const bool casts = target.dtype() != source.dtype();
  transpose({casts ? target.dtype() : bits_of(target.dtype()),
             casts ? source.dtype() : bits_of(source.dtype())})(
      {tiles, {kTile, 8}}, target, source, batch.layout(), rows, columns, dims[across].steps[0],
      dims[0].steps[1]);
  return true;
}

void copy_within(const Tensor& target, const Tensor& source) {
  const bool alike = are_alike(target, source);
  if (alike && target.address() == source.address()) return;
  if (may_overlap(target, source)) return copy_within(target, clone(source));
  if (!alike && copy_transposed(target, source)) return;
  if (target.dtype() != source.dtype()) {
    return run_pointwise(identity(), target, {Operand{source}}, {}, source.dtype());
  }
  run_pointwise(identity(), as_bits(target), {Operand{as_bits(source)}}, {},
                bits_of(source.dtype()));
}

void copy_on_cpu(const Tensor& target, const Tensor& source) {
  static ext::Op op("copy_(Tensor(a!) input, Tensor src, bool non_blocking=False) -> Tensor(a!)");
  const auto plain = [](const Tensor& t) { return t.view(t.shape(), t.strides(), t.offset()); };
  op({plain(target).value(), plain(source).value(), bool_value(false)});
}

// Moves the bytes of tensors that are alike, between devices.
void transfer(const Tensor& target, const Tensor& source, bool non_blocking) {
  char *const to = target.data<char>(), *const from = source.data<char>();
  const int64_t bytes = target.numel() * target.itemsize();
  const OnDevice on((source.device().is_cpu() ? target : source).device().index);
  Stream& stream = active_stream();
  if (!target.device().is_cpu() && !source.device().is_cpu()) {
    Stream& other = *current_stream(target.device().index);
    wait_for(stream, other);
    CU(cuMemcpyPeerAsync, on_device(to), gpu(other.device).context, on_device(from),
       gpu(stream.device).context, bytes, stream.handle);
    return wait_for(other, stream);
  }
  const bool uploads = source.device().is_cpu();
  TCUDA_CHECK(!stream.capturing() || (non_blocking && is_pinned(uploads ? from : to)),
              "while a graph is captured, a copy to or from the CPU needs pinned memory and "
              "non_blocking=True");
  {
    // The driver has finished with ordinary memory when it returns, so that may take a while.
    const Unlocked unlocked;
    if (uploads) {
      CU(cuMemcpyHtoDAsync, on_device(to), from, bytes, stream.handle);
    } else {
      CU(cuMemcpyDtoHAsync, to, on_device(from), bytes, stream.handle);
    }
  }
  if (!non_blocking || !(hold_if_pinned(uploads ? from : to) || uploads)) synchronize(stream);
}

// A GPU does any casting and rearranging that it can, being the quicker at both.
void copy_between(const Tensor& target, const Tensor& source, bool non_blocking) {
  if (are_alike(target, source)) return transfer(target, source, non_blocking);
  if (source.device().is_cpu()) {
    Tensor packed = source;
    if (!source.is_dense())
      copy_on_cpu(packed = empty(source.shape(), source.dtype(), {}, Device()), source);
    const Tensor arrived = empty(packed.shape(), packed.dtype(), packed.strides(), target.device());
    transfer(arrived, packed, non_blocking);
    return copy(target, arrived);
  }
  const IntSpan strides = target.is_dense() ? target.strides() : IntSpan();
  const Tensor leaving = empty(target.shape(), target.dtype(), strides, source.device());
  copy(leaving, source);
  if (target.is_dense()) return transfer(target, leaving, non_blocking);
  const Tensor arrived = empty(target.shape(), target.dtype(), {}, target.device());
  transfer(arrived, leaving, false);
  copy(target, arrived);
}

const Provides copies(
    {"copy_"}, [](const Call& call) { copy(call.tensor(0), call.tensor(1), call.flag(2)); },
    Provides::kAsGiven);
const Provides fills_from(
    {"fill_.Tensor"}, [](const Call& call) { copy(call.tensor(0), call.tensor(1)); },
    Provides::kAsGiven);
const Provides converts(
    {"_to_copy"}, [](const Call& call) { copy(call.result(), call.tensor(0), call.flag(3)); },
    Provides::kAsGiven);
const Provides clones({"clone"}, [](const Call& call) { copy(call.result(), call.tensor(0)); });
const Provides reshapes({"_reshape_copy"}, [](const Call& call) {
  copy(call.result().view(call.tensor(0).shape(), {}, 0), call.tensor(0));
});
const Provides fills({"fill_.Scalar"},
                     [](const Call& call) { fill(call.tensor(0), call.number(1)); });
const Provides clears({"zero_"}, [](const Call& call) { fill(call.tensor(0), {}); });

}  // namespace

void copy(const Tensor& target, const Tensor& source, bool non_blocking) {
  if (target.numel() == 0) return;
  if (target.device().is_cpu() && source.device().is_cpu()) return copy_on_cpu(target, source);
  if (target.device() == source.device()) {
    const OnDevice on(target.device().index);
    return copy_within(target, source);
  }
  // A number travels as an argument, with no transfer and no wait.
  if (source.device().is_cpu() && source.rank() == 0 && !is_limited(source.dtype()) &&
      !is_pinned(source.data<char>())) {
    const OnDevice on(target.device().index);
    return fill(target, number_in(source));
  }
  copy_between(target, source, non_blocking);
}

void fill(const Tensor& target, Number value) {
  const bool is_zero =
      !value.truth && !__builtin_signbit(value.real) && !__builtin_signbit(value.imaginary);
  const Tensor written = is_zero ? as_bits(target) : target;
  run_pointwise(identity(), written, {Operand{{}, value}}, {}, written.dtype());
}

Tensor clone(const Tensor& tensor) {
  Tensor result = empty(tensor.shape(), tensor.dtype());
  copy(result, tensor);
  return result;
}

Tensor on_gpu(const Tensor& tensor) {
  return tensor && tensor.device().is_cpu() ? clone(tensor) : tensor;
}

Tensor contiguous(const Tensor& tensor) {
  return tensor ? contiguous(tensor, tensor.dtype()) : tensor;
}

Tensor contiguous(const Tensor& tensor, Dtype dtype) {
  if (!tensor || (tensor.is_contiguous() && tensor.dtype() == dtype && !tensor.device().is_cpu()))
    return tensor;
  Tensor result = empty(tensor.shape(), dtype);
  copy(result, tensor);
  return result;
}

Number number_in(const Tensor& tensor) {
  if (!tensor.device().is_cpu()) {
    const Tensor arrived = empty(tensor.shape(), tensor.dtype(), {}, Device());
    copy(arrived, tensor);
    return number_in(arrived);
  }
  if (tensor.dtype() == Dtype::Float32) return number_of(*tensor.data<float>());
  const bool inexact = is_inexact(tensor.dtype());
  const Tensor wide =
      empty(tensor.shape(), inexact ? Dtype::Complex128 : Dtype::Int64, {}, Device());
  copy_on_cpu(wide, tensor);
  return number_of(inexact ? complex_value(wide.data<double>()) : int_value(*wide.data<int64_t>()));
}

Staged::Staged(const Tensor& target, Dtype dtype) : target_(target), stand_in_(target) {
  if (target && (!target.is_contiguous() || target.dtype() != dtype))
    stand_in_ = empty(target.shape(), dtype);
}

void Staged::commit() const {
  if (stand_in_.get() != target_.get()) copy(target_, stand_in_);
}

}  // namespace tcuda
