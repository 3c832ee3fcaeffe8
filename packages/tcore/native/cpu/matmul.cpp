// Every product of tensors, in every dtype, as calls to gemm.
#include "generated/matmul.h"

#include <algorithm>

#include "cpu/copy.h"
#include "cpu/determinism.h"
#include "cpu/gemm.h"
#include "cpu/parallel.h"

namespace tc::cpu {
namespace {

// A tensor's elements, read as a stack of matrices.
struct Factor {
  const Tensor& tensor;
  int64_t row_stride, column_stride, batch_stride = 0;
};

// beta * addend + alpha * a b, whose contiguous result has `batches` * m * n elements.
struct Product {
  int64_t m, n, k;
  Factor a, b;
  int64_t batches = 1;
  const Tensor* addend = nullptr;
  Scalar beta = 1, alpha = 1;
};

bool is_zero(const Scalar& number) { return number.to<Complex<double>>() == Complex<double>(0); }

Encoding encoding_of(const Tensor& tensor) {
  return tensor.dtype() == Dtype::Float16    ? Encoding::float16
         : tensor.dtype() == Dtype::BFloat16 ? Encoding::bfloat16
                                             : Encoding::native;
}

GemmInput real_input(const Factor& f) {
  return {f.tensor.bytes(), f.row_stride, f.column_stride, f.batch_stride, encoding_of(f.tensor)};
}

template <class T>
void multiply_real(const Product& p, const Tensor& out) {
  Gemm<T> product{.m = p.m,
                  .n = p.n,
                  .k = p.k,
                  .a = real_input(p.a),
                  .b = real_input(p.b),
                  .c = {out.data<T>(), p.n, 1, p.m * p.n, encoding_of(out)},
                  .alpha = p.alpha.to<T>(),
                  .batches = p.batches};
  if (!p.addend) return gemm(product);
  const Tensor& addend = *p.addend;
  const bool is_bias = addend.rank() == 1 && addend.size(0) == p.n && p.beta.to<T>() == 1;
  const Tensor bias = is_bias ? contiguous(addend, kDtypeOf<T>) : Tensor();
  if (bias) {
    product.column_bias = bias.data<T>();
  } else {
    copy(out, addend);
    product.beta = p.beta.to<T>();
  }
  gemm(product);
}

// out = alpha * out + beta * addend, for the dtypes that gemm's own epilogue cannot serve.
template <class T>
void scale_and_add(const Product& p, T alpha, T beta, const Tensor& out) {
  T* const data = out.data<T>();
  const int64_t count = out.numel();
  if (!(alpha == T(1))) {
    for (int64_t i = 0; i < count; ++i) data[i] *= alpha;
  }
  if (!p.addend) return;
  const Tensor spread = empty(out.shape(), out.dtype());
  copy(spread, *p.addend);
  const T* const addend = spread.data<T>();
  for (int64_t i = 0; i < count; ++i) data[i] += beta == T(1) ? addend[i] : beta * addend[i];
}

// One row of a product, summed as Sum. The inner loop follows b's shorter stride.
template <class T, class Sum>
void multiply_row(const T* a, int64_t a_step, const T* b, int64_t down, int64_t across,
                  int64_t depth, int64_t n, Sum* __restrict c) {
  const auto wide = [](T x) {
    if constexpr (kIsComplex<T>) {
      return Sum(x.re, x.im);
    } else {
      return Sum(x);
    }
  };
  if (n == 1 || down < across) {
    for (int64_t j = 0; j < n; ++j, b += across) {
      Sum sum(0);
      for (int64_t k = 0; k < depth; ++k) sum += wide(a[k * a_step]) * wide(b[k * down]);
      c[j] = sum;
    }
    return;
  }
  for (int64_t j = 0; j < n; ++j) c[j] = Sum(0);
  for (int64_t k = 0; k < depth; ++k, b += down) {
    const Sum factor = wide(a[k * a_step]);
    for (int64_t j = 0; j < n; ++j) c[j] += factor * wide(b[j * across]);
  }
}

// A vector times a matrix, on either side, for which gemm would spend its time gathering parts.
template <class T>
void multiply_complex_vector(const Product& p, const Tensor& out) {
  const bool is_row = p.m == 1;
  const Factor &vector = is_row ? p.a : p.b, &matrix = is_row ? p.b : p.a;
  const int64_t step = is_row ? vector.column_stride : vector.row_stride;
  const int64_t down = is_row ? matrix.row_stride : matrix.column_stride;
  const int64_t across = is_row ? matrix.column_stride : matrix.row_stride;
  constexpr int64_t kWidth = 128;
  const int64_t n = p.m * p.n, strips = (n + kWidth - 1) / kWidth;
  const int64_t grain = (16 << 10) / (std::min(n, kWidth) * p.k + 1);
  parallel_for(p.batches * strips, grain, [&](int64_t begin, int64_t end) {
    Complex<double> sums[kWidth];
    for (int64_t task = begin; task < end; ++task) {
      const int64_t batch = task / strips, first = task % strips * kWidth;
      const int64_t count = std::min(kWidth, n - first);
      multiply_row(vector.tensor.data<T>() + batch * vector.batch_stride, step,
                   matrix.tensor.data<T>() + batch * matrix.batch_stride + first * across, down,
                   across, p.k, count, sums);
      T* const c = out.data<T>() + batch * n + first;
      for (int64_t j = 0; j < count; ++j) c[j] = convert<T>(sums[j]);
    }
  });
}

// Four real products.
template <class T>
void multiply_by_parts(const Product& p, const Tensor& out) {
  const auto part = [](const Factor& f, int which) {
    return GemmInput{f.tensor.data<T>() + which, 2 * f.row_stride, 2 * f.column_stride,
                     2 * f.batch_stride};
  };
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) {
      gemm(Gemm<T>{.m = p.m,
                   .n = p.n,
                   .k = p.k,
                   .a = part(p.a, i),
                   .b = part(p.b, j),
                   .c = {out.data<T>() + (i ^ j), 2 * p.n, 2, 2 * p.m * p.n},
                   .alpha = T(i & j ? -1 : 1),
                   .beta = T(i),
                   .batches = p.batches});
    }
  }
}

template <class T>
void multiply_complex(const Product& p, const Tensor& out) {
  const bool has_vector = (p.m == 1 || p.n == 1) && !batch_invariant();
  has_vector ? multiply_complex_vector<Complex<T>>(p, out) : multiply_by_parts<T>(p, out);
  scale_and_add(p, p.alpha.to<Complex<T>>(), p.beta.to<Complex<T>>(), out);
}

// Modulo 2^64, which narrows to the wrapped result of any integer dtype.
void multiply_integers(const Product& p, const Tensor& out) {
  with_type<kIntegers | kBool>(p.a.tensor.dtype(), [&]<class T>() {
    parallel_for(p.batches * p.m, (32 << 10) / (p.n * p.k + 1), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t batch = row / p.m;
        const T* const a =
            p.a.tensor.data<T>() + batch * p.a.batch_stride + row % p.m * p.a.row_stride;
        multiply_row(a, p.a.column_stride, p.b.tensor.data<T>() + batch * p.b.batch_stride,
                     p.b.row_stride, p.b.column_stride, p.k, p.n, out.data<uint64_t>() + row * p.n);
      }
    });
  });
  scale_and_add<uint64_t>(p, p.alpha.to<int64_t>(), p.beta.to<int64_t>(), out);
}

void multiply(const Product& p, const Tensor& result) {
  if (result.numel() == 0) return;
  const Dtype dtype = result.dtype();
  if (dtype == Dtype::Float32) return multiply_real<float>(p, result);
  if (dtype == Dtype::Float64) return multiply_real<double>(p, result);
  if (dtype == Dtype::Complex64) return multiply_complex<float>(p, result);
  if (dtype == Dtype::Complex128) return multiply_complex<double>(p, result);
  // gemm rounds to halves as it goes, except in its methods for an empty sum and for a long one.
  if (is_half(dtype) && p.k > 0 && (p.k < 2048 || result.numel() > kSmallResult)) {
    return multiply_real<float>(p, result);
  }
  const Staged wide(result, is_half(dtype) ? Dtype::Float32 : Dtype::Int64);
  is_half(dtype) ? multiply_real<float>(p, wide.tensor()) : multiply_integers(p, wide.tensor());
  wide.commit();
}

// A term whose factor is zero is left out, along with any NaN in it.
Product scaled(Product p, const Tensor& addend, Scalar beta, Scalar alpha) {
  if (!is_zero(beta)) p.addend = &addend;
  if (is_zero(alpha)) p.k = 0;
  p.beta = beta;
  p.alpha = alpha;
  return p;
}

Product of_matrices(const Tensor& a, const Tensor& b) {
  return {a.size(0),
          b.size(1),
          a.size(1),
          {a, a.stride(0), a.stride(1)},
          {b, b.stride(0), b.stride(1)}};
}

Product of_stacks(const Tensor& a, const Tensor& b) {
  return {a.size(1),
          b.size(2),
          a.size(2),
          {a, a.stride(1), a.stride(2), a.stride(0)},
          {b, b.stride(1), b.stride(2), b.stride(0)},
          a.size(0)};
}

// As the row vec' mat', so that an addend runs along the columns.
Product of_matrix_and_vector(const Tensor& mat, const Tensor& vec) {
  return {
      1, mat.size(0), mat.size(1), {vec, 0, vec.stride(0)}, {mat, mat.stride(1), mat.stride(0)}};
}

// The one stride that steps through all the dimensions but the last, or -1 if there is none.
int64_t row_stride(const Tensor& input) {
  int64_t stride = 0, rows = 1;
  for (int64_t d = input.rank() - 2; d >= 0; --d) {
    if (rows == 1) stride = input.stride(d);
    if (input.size(d) != 1 && input.stride(d) != stride * rows) return -1;
    rows *= input.size(d);
  }
  return stride;
}

}  // namespace

void mm(const Tensor& input, const Tensor& mat2, const Tensor& result) {
  multiply(of_matrices(input, mat2), result);
}

void bmm(const Tensor& input, const Tensor& mat2, const Tensor& result) {
  multiply(of_stacks(input, mat2), result);
}

void mv(const Tensor& input, const Tensor& vec, const Tensor& result) {
  multiply(of_matrix_and_vector(input, vec), result);
}

void dot(const Tensor& input, const Tensor& tensor, const Tensor& result) {
  multiply({1, 1, input.size(0), {input, 0, input.stride(0)}, {tensor, tensor.stride(0), 1}},
           result);
}

void addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, Scalar beta, Scalar alpha,
           const Tensor& result) {
  multiply(scaled(of_matrices(mat1, mat2), input, beta, alpha), result);
}

void baddbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, Scalar beta,
             Scalar alpha, const Tensor& result) {
  multiply(scaled(of_stacks(batch1, batch2), input, beta, alpha), result);
}

void addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, Scalar beta, Scalar alpha,
           const Tensor& result) {
  multiply(scaled(of_matrix_and_vector(mat, vec), input, beta, alpha), result);
}

void linear(const Tensor& input, const Tensor& weight, const Tensor& bias, const Tensor& result) {
  if (result.numel() == 0) return;
  const int64_t stride = row_stride(input);
  if (stride < 0 && input.numel() > 0) return linear(contiguous(input), weight, bias, result);
  const int64_t n = weight.rank() == 2 ? weight.size(0) : 1;
  multiply({.m = result.numel() / n,
            .n = n,
            .k = input.size(-1),
            .a = {input, stride < 0 ? 0 : stride, input.stride(-1)},
            .b = {weight, weight.stride(-1), weight.stride(0)},
            .addend = bias ? &bias : nullptr},
           result);
}

}  // namespace tc::cpu
