#include "tensor/tensor.h"

#include "tensor/geometry.h"

namespace tc {
namespace {

// The dimensions of a channels-last tensor, from the fastest to the slowest.
int64_t channels_last_dim(int64_t position, int64_t rank) {
  return position == 0 ? 1 : position == rank - 1 ? 0 : rank - position;
}

Tensor make(Ref<Storage> storage, Dtype dtype, IntSpan shape, IntSpan strides, int64_t offset) {
  Tensor tensor = Tensor::adopt(new TensorImpl(std::move(storage), dtype));
  tensor->set_geometry(shape, strides, offset);
  return tensor;
}

int64_t contiguous_bytes(IntSpan shape, Dtype dtype) {
  int64_t bytes = 0;
  TC_CHECK(!__builtin_mul_overflow(count_elements(shape), itemsize(dtype), &bytes),
           "the size in bytes of a ", dtype, " tensor of shape ", shape, " overflows 64 bits");
  return bytes;
}

}  // namespace

TensorImpl::TensorImpl(Ref<Storage> storage, Dtype type)
    : TcTensor{0, 0, inline_geometry, inline_geometry, 0, uint8_t(type), 0, Device(), nullptr} {
  set_storage(std::move(storage));
}

TensorImpl::~TensorImpl() {
  if (autograd) host.destroy_autograd(autograd);
  if (shape != inline_geometry) delete[] shape;
  storage()->release();
}

void TensorImpl::set_storage(Ref<Storage> storage) {
  device = storage->device();
  flags = device.type == TC_CPU ? flags & ~TC_OFF_CPU : flags | TC_OFF_CPU;
  Ref<Storage>::adopt(static_cast<Storage*>(std::exchange(payload, storage.leak())));
}

void TensorImpl::set_geometry(IntSpan sizes, IntSpan steps, int64_t start) {
  const int64_t count = sizes.size();
  TC_CHECK(count <= TC_MAX_RANK, "a tensor has at most ", TC_MAX_RANK, " dimensions, not ", count);
  const int64_t elements = count_elements(sizes);
  // The arguments may point at this tensor's own geometry.
  int64_t staged[2 * kInlineRank];
  int64_t* const fresh = count > kInlineRank ? new int64_t[2 * count] : staged;
  bool contiguous = true;
  uint64_t expected = 1;
  for (int64_t d = count - 1; d >= 0; --d) {
    fresh[d] = sizes[d];
    fresh[count + d] = steps[d];
    contiguous &= sizes[d] == 1 || uint64_t(steps[d]) == expected;
    expected *= sizes[d];
  }
  if (shape != inline_geometry) delete[] shape;
  if (fresh == staged) std::memcpy(inline_geometry, staged, sizeof staged);
  shape = fresh == staged ? inline_geometry : fresh;
  strides = shape + count;
  rank = static_cast<int32_t>(count);
  offset = start;
  numel = elements;
  flags = contiguous || elements == 0 ? flags | TC_CONTIGUOUS : flags & ~TC_CONTIGUOUS;
}

bool Tensor::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Contiguous || format == MemoryFormat::Preserve) {
    return is_contiguous();
  }
  if (rank() != (format == MemoryFormat::ChannelsLast ? 4 : 5)) return false;
  int64_t expected = 1;
  for (int64_t i = 0; i < rank(); ++i) {
    const int64_t d = channels_last_dim(i, rank());
    if (size(d) != 1 && stride(d) != expected) return false;
    expected *= size(d);
  }
  return true;
}

bool Tensor::is_dense() const {
  if (is_contiguous()) return true;
  for (int64_t expected = 1; expected != numel();) {
    int64_t d = 0;
    while (d < rank() && (size(d) == 1 || stride(d) != expected)) ++d;
    if (d == rank()) return false;
    expected *= size(d);
  }
  return true;
}

MemoryFormat Tensor::suggested_format() const {
  if ((rank() != 4 && rank() != 5) || stride(1) == 0) return MemoryFormat::Contiguous;
  int64_t reached = 0;
  for (int64_t i = 0; i < rank(); ++i) {
    const int64_t d = channels_last_dim(i, rank());
    // A shape (N, 1, 1, 1) fits both formats, and then the default wins.
    const bool ambiguous = d == 0 && reached == stride(1);
    if (size(d) == 0 || stride(d) < reached || ambiguous) return MemoryFormat::Contiguous;
    reached = stride(d) * size(d);
  }
  return rank() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

Tensor Tensor::view(IntSpan shape, IntSpan strides, int64_t offset) const {
  Tensor result = make(Ref<Storage>(storage()), dtype(), shape, strides, offset);
  result->counter = get()->counter;
  result->flags |= get()->flags & TC_INFERENCE;
  return result;
}

void Tensor::resize(IntSpan sizes) const {
  if (sizes == shape()) return;
  const Dims steps = contiguous_strides(sizes);
  storage()->grow(bytes_reached(sizes, steps, offset(), itemsize()));
  get()->set_geometry(sizes, steps, offset());
}

Tensor empty(IntSpan shape, Dtype dtype, Device device) {
  return make(Storage::allocate(contiguous_bytes(shape, dtype), device), dtype, shape,
              contiguous_strides(shape), 0);
}

Tensor empty(IntSpan shape, Dtype dtype, Device device, MemoryFormat format) {
  return empty_strided(shape, strides_in(format, shape), dtype, device);
}

Tensor empty_strided(IntSpan shape, IntSpan strides, Dtype dtype, Device device) {
  const int64_t bytes = bytes_reached(shape, strides, 0, itemsize(dtype));
  return make(Storage::allocate(bytes, device), dtype, shape, strides, 0);
}

Tensor empty_like(const Tensor& model, Dtype dtype, Device device, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) return empty(model.shape(), dtype, device, format);
  if (model.is_dense()) return empty_strided(model.shape(), model.strides(), dtype, device);
  return empty_strided(model.shape(), dense_strides_like(model.shape(), model.strides()), dtype,
                       device);
}

Tensor tensor_over(Ref<Storage> storage, Dtype dtype, IntSpan shape, IntSpan strides,
                   int64_t offset) {
  const int64_t needed = bytes_reached(shape, strides, offset, itemsize(dtype));
  TC_CHECK(needed <= storage->bytes(), "the shape ", shape, " with strides ", strides,
           " and offset ", offset, " needs ", needed, " bytes, but the storage has ",
           storage->bytes());
  return make(std::move(storage), dtype, shape, strides, offset);
}

}  // namespace tc
