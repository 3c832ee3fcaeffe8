// cuDNN's convolutions as its manual describes them, in plain loops. It refuses float16, and any
// algorithm but 0 and 1.
#include <algorithm>

#include "memory.h"

namespace {

constexpr size_t kWorkspace = 1024;

struct Handle {
  CUstream stream;
};

// Four dimensions are held as five, with a depth of one.
struct Shape {
  cudnnDataType_t type;
  int sizes[5], strides[5];

  void set(int given_type, int rank, const int* given_sizes, const int* given_strides) {
    *this = {given_type, {1, 1, 1, 1, 1}, {}};
    for (int d = 0; d < rank; ++d) {
      sizes[d < 2 ? d : d + 5 - rank] = given_sizes[d];
      strides[d < 2 ? d : d + 5 - rank] = given_strides[d];
    }
  }
  int64_t count() const { return int64_t(sizes[0]) * sizes[1] * sizes[2] * sizes[3] * sizes[4]; }
  // Writes the index of that element, and returns its offset.
  int64_t find(int64_t element, int* index) const {
    int64_t offset = 0;
    for (int d = 4; d >= 0; element /= sizes[d--])
      offset += (index[d] = element % sizes[d]) * strides[d];
    return offset;
  }
  Elements read(const void* address, CUstream stream) const {
    return {address, count(), type == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF : scale(), stream};
  }
  cudaDataType_t scale() const { return type == CUDNN_DATA_DOUBLE ? CUDA_R_64F : CUDA_R_32F; }
};

struct Convolution {
  int padding[3] = {}, stride[3] = {1, 1, 1}, dilation[3] = {1, 1, 1}, groups = 1;
  cudnnMathType_t math = 0;
};

struct Operand {
  Shape* shape;
  const void* data;
};

// `written` is the place of the result among x, w and y.
int convolve(Handle* handle, Convolution* c, Operand x, Operand w, Operand y, int written,
             const void* alpha, const void* beta, void* workspace, size_t bytes) {
  const int *xs = x.shape->sizes, *ws = w.shape->sizes, *ys = y.shape->sizes;
  bool fits = xs[0] == ys[0] && ws[0] == ys[1] && ws[1] * c->groups == xs[1] && workspace &&
              bytes >= kWorkspace && is_aligned(x.data, 16) && is_aligned(w.data, 16) &&
              is_aligned(y.data, 16) && scale_at(alpha, x.shape->scale()) == 1.0 &&
              scale_at(beta, x.shape->scale()) == 0.0;
  for (int d = 0; d < 3; ++d) {
    fits &=
        ys[d + 2] ==
        1 + (xs[d + 2] + 2 * c->padding[d] - (ws[d + 2] - 1) * c->dilation[d] - 1) / c->stride[d];
  }
  if (!fits) return CUDNN_STATUS_BAD_PARAM;
  Elements all[] = {x.shape->read(x.data, handle->stream), w.shape->read(w.data, handle->stream),
                    y.shape->read(y.data, handle->stream)};
  std::vector<Value> totals((written == 0 ? x : written == 1 ? w : y).shape->count());
  const int64_t filter = w.shape->count() / ws[0];
  for (int64_t element = 0; element < y.shape->count(); ++element) {
    int at[5], tap[5];
    int64_t offsets[3] = {0, 0, y.shape->find(element, at)};
    for (int64_t i = 0; i < filter; ++i) {
      offsets[1] = w.shape->find(at[1] * filter + i, tap);
      offsets[0] = at[0] * x.shape->strides[0] +
                   (at[1] / (ys[1] / c->groups) * ws[1] + tap[1]) * x.shape->strides[1];
      bool inside = true;
      for (int d = 0; d < 3; ++d) {
        const int place = at[d + 2] * c->stride[d] - c->padding[d] + tap[d + 2] * c->dilation[d];
        inside &= place >= 0 && place < xs[d + 2];
        offsets[0] += place * x.shape->strides[d + 2];
      }
      const int a = (written + 1) % 3, b = (written + 2) % 3;
      if (inside) totals.at(offsets[written]) += all[a].get(offsets[a]) * all[b].get(offsets[b]);
    }
  }
  for (size_t i = 0; i < totals.size(); ++i) all[written].set(i, totals[i]);
  all[written].write_back();
  return 0;
}

}  // namespace

extern "C" {

int cudnnCreate(Handle** place) { return create(place); }
int cudnnSetStream(Handle* handle, CUstream stream) { return handle->stream = stream, 0; }
const char* cudnnGetErrorString(int) { return "a simulated failure"; }

int cudnnCreateTensorDescriptor(Shape** place) { return create(place); }
int cudnnCreateFilterDescriptor(Shape** place) { return create(place); }
int cudnnCreateConvolutionDescriptor(Convolution** place) { return create(place); }
int cudnnDestroyTensorDescriptor(Shape* shape) { return destroy(shape); }
int cudnnDestroyFilterDescriptor(Shape* shape) { return destroy(shape); }
int cudnnDestroyConvolutionDescriptor(Convolution* c) { return destroy(c); }

int cudnnSetTensorNdDescriptor(Shape* shape, int type, int rank, const int* sizes,
                               const int* strides) {
  return shape->set(type, rank, sizes, strides), 0;
}
int cudnnSetFilterNdDescriptor(Shape* shape, int type, int format, int rank, const int* sizes) {
  int strides[5], step = format == CUDNN_TENSOR_NHWC ? sizes[1] : 1;
  for (int d = rank - 1; d > 1; step *= sizes[d--]) strides[d] = step;
  strides[1] = format == CUDNN_TENSOR_NHWC ? 1 : step;
  strides[0] = format == CUDNN_TENSOR_NHWC ? step : step * sizes[1];
  return shape->set(type, rank, sizes, strides), 0;
}
int cudnnSetConvolutionNdDescriptor(Convolution* c, int dims, const int* padding, const int* stride,
                                    const int* dilation, int mode, int) {
  std::copy_n(padding, dims, c->padding + 3 - dims);
  std::copy_n(stride, dims, c->stride + 3 - dims);
  std::copy_n(dilation, dims, c->dilation + 3 - dims);
  return mode == CUDNN_CROSS_CORRELATION && dims > 1 ? 0 : CUDNN_STATUS_BAD_PARAM;
}
int cudnnSetConvolutionGroupCount(Convolution* c, int groups) { return c->groups = groups, 0; }
int cudnnSetConvolutionMathType(Convolution* c, int math) { return c->math = math, 0; }

#define PASS(name, x, w, y, written)                                                           \
  int cudnnGetConvolution##name##Algorithm_v7(Handle*, Shape*, Shape*, Convolution* c, Shape*, \
                                              int, int* count,                                 \
                                              cudnnConvolutionFwdAlgoPerf_t* found) {          \
    for (*count = 0; *count < 3; ++*count)                                                     \
      found[*count] = {*count, 0, 0, 0, *count == 1, c->math, {}};                             \
    return 0;                                                                                  \
  }                                                                                            \
  int cudnnGetConvolution##name##WorkspaceSize(Handle*, Shape* first, Shape*, Convolution*,    \
                                               Shape*, int algorithm, size_t* bytes) {         \
    *bytes = kWorkspace;                                                                       \
    return algorithm < 2 && first->type != CUDNN_DATA_HALF ? 0 : CUDNN_STATUS_NOT_SUPPORTED;   \
  }                                                                                            \
  int cudnnConvolution##name(Handle* handle, const void* alpha, Shape* a, const void* a_at,    \
                             Shape* b, const void* b_at, Convolution* c, int, void* workspace, \
                             size_t bytes, const void* beta, Shape* d, void* d_at) {           \
    const Operand first{a, a_at}, second{b, b_at}, result{d, d_at};                            \
    return convolve(handle, c, x, w, y, written, alpha, beta, workspace, bytes);               \
  }

PASS(Forward, first, second, result, 2)
PASS(BackwardData, result, first, second, 0)
PASS(BackwardFilter, first, result, second, 1)
}
