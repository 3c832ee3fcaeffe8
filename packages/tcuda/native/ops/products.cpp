// Every product of tensors, as a call to cuBLAS or to a plain kernel.
#include "ops/products.h"

#include "launch/kernel.h"
#include "launch/walk.h"
#include "libraries/cublas.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

// Up to this size, a plain kernel is done in about the time that cuBLAS takes to choose one.
constexpr int64_t kSmallDepth = 32, kSmallResult = 4096;

void multiply_in_tiles(Dtype dtype, const Product& p) {
  static Kernel kernel("products.cuh", "tiled_product");
  const int64_t down = ceil_div(p.m, kProductTile), across = ceil_div(p.n, kProductTile);
  kernel({dtype})({p.batches * down * across, kThreads}, p, down, across);
}

void multiply_as_dots(Dtype dtype, const Product& p) {
  static Kernel kernel("products.cuh", "dot_products");
  const int64_t results = p.batches * p.m * p.n;
  const int64_t splits =
      std::max<int64_t>(1, std::min(8 * active_gpu().processors / results, p.k / (16 * kThreads)));
  const Tensor partials = splits > 1 ? empty({results, splits}, widened(dtype)) : Tensor();
  Function& function = kernel({dtype});
  function({{results, splits}, p.k < 4 * kThreads ? 32 : kThreads}, p, partials, int64_t{0});
  if (splits > 1) function({results, kThreads}, p, partials, splits);
}

void copy_matrices(Dtype dtype, const Matrices& target, const Matrices& source, int64_t batches,
                   int64_t rows, int64_t columns) {
  static Kernel kernel("products.cuh", "copy_matrices");
  const int64_t count = batches * rows * columns;
  kernel({bits_of(dtype)})(grid_for(count), target, source, count, divisor_of(rows),
                           divisor_of(columns));
}

// Whether cuBLAS can read the matrices row by row. If so, this sets the strides that a size of one
// leaves open to what cuBLAS wants.
bool settle_as_rows(Matrices& m, int64_t rows, int64_t columns) {
  if ((columns > 1 && m.column_stride != 1) || (rows > 1 && m.row_stride < columns)) return false;
  m.column_stride = 1;
  if (rows == 1) m.row_stride = columns;
  return true;
}

// A factor as cuBLAS can read it, which is a copy only if neither rows nor columns are contiguous.
struct Factor {
  Factor(Dtype dtype, const Matrices& given, int64_t batches, int64_t rows, int64_t columns)
      : lines(given) {
    if (settle_as_rows(lines, rows, columns)) return;
    lines = transposed(given);
    if ((is_transposed = settle_as_rows(lines, columns, rows))) return;
    if (!given.batch_stride) batches = 1;
    copy = empty({batches, rows, columns}, dtype);
    lines = {copy.address(), columns, 1, batches > 1 ? rows * columns : 0};
    copy_matrices(dtype, lines, given, batches, rows, columns);
  }
  cublas::Operand operand() const {
    return {lines.data, lines.row_stride, lines.batch_stride, is_transposed};
  }

  Matrices lines;
  bool is_transposed = false;
  Tensor copy;
};

bool is_one(const Number& number) { return number.real == 1 && number.imaginary == 0; }

bool have_same_strides(const Product& p, const Matrices& a, const Matrices& b) {
  return (p.m == 1 || a.row_stride == b.row_stride) &&
         (p.n == 1 || a.column_stride == b.column_stride) &&
         (p.batches == 1 || a.batch_stride == b.batch_stride);
}

bool multiply_with_cublas(Dtype dtype, Product p) {
  if (!settle_as_rows(p.result, p.m, p.n)) {
    // The transpose of the result is the product of the transposes, in the other order.
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    for (Matrices* m : {&p.a, &p.b, &p.result, &p.addend}) *m = transposed(*m);
    if (!settle_as_rows(p.result, p.m, p.n)) return false;
  }
  const Factor a(dtype, p.a, p.batches, p.m, p.k), b(dtype, p.b, p.batches, p.k, p.n);
  cublas::Gemm gemm{.dtype = dtype,
                    .m = p.m,
                    .n = p.n,
                    .k = p.k,
                    .batches = p.batches,
                    .a = a.operand(),
                    .b = b.operand(),
                    .result = {p.result.data, p.result.row_stride, p.result.batch_stride, false},
                    .alpha = p.alpha,
                    .beta = p.beta};
  const Matrices& addend = p.addend;
  if (!addend.data) return cublas::run(gemm);
  if (have_same_strides(p, addend, p.result)) {
    gemm.addend = addend.data;
    return cublas::run(gemm);
  }
  if (p.batches == 1 && !addend.row_stride && addend.column_stride == 1 && is_one(p.beta) &&
      !is_complex(dtype)) {
    gemm.bias = addend.data;
    if (cublas::run(gemm)) return true;
    gemm.bias = nullptr;
  }
  copy_matrices(dtype, p.result, addend, p.batches, p.m, p.n);
  gemm.addend = p.result.data;
  return cublas::run(gemm);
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

// As the row vec' mat', so that an addend runs along the columns.
Product of_matrix_and_vector(const Tensor& result, const Tensor& mat, const Tensor& vec) {
  return {.m = 1,
          .n = mat.size(0),
          .k = mat.size(1),
          .a = matrices_of(vec),
          .b = transposed(matrices_of(mat)),
          .result = matrices_of(result)};
}

const Provides mm({"mm", "bmm"}, [](const Call& call) {
  multiply(call.result(), call.tensor(0), call.tensor(1));
});

const Provides addmm({"addmm", "baddbmm"}, [](const Call& call) {
  multiply(call.result(), call.tensor(1), call.tensor(2), call.tensor(0), call.number(3),
           call.number(4));
});

const Provides mv({"mv"}, [](const Call& call) {
  multiply(call.result().dtype(),
           of_matrix_and_vector(call.result(), call.tensor(0), call.tensor(1)));
});

const Provides addmv({"addmv"}, [](const Call& call) {
  Product product = of_matrix_and_vector(call.result(), call.tensor(1), call.tensor(2));
  product.addend = matrices_of(call.tensor(0));
  product.beta = call.number(3);
  product.alpha = call.number(4);
  multiply(call.result().dtype(), product);
});

const Provides dot({"dot"}, [](const Call& call) {
  multiply(call.result().dtype(), {.m = 1,
                                   .n = 1,
                                   .k = call.tensor(0).size(0),
                                   .a = matrices_of(call.tensor(0)),
                                   .b = transposed(matrices_of(call.tensor(1))),
                                   .result = matrices_of(call.result())});
});

const Provides linear({"linear"}, [](const Call& call) {
  const Tensor &result = call.result(), &weight = call.tensor(1), &bias = call.tensor(2);
  if (result.numel() == 0) return;
  const Tensor input = row_stride(call.tensor(0)) < 0 ? clone(call.tensor(0)) : call.tensor(0);
  const int64_t n = weight.rank() == 2 ? weight.size(0) : 1;
  const Matrices rows{result.address(), n, 1};
  const bool spreads = bias && bias.numel() > 1 && (n == 1 || bias.numel() != bias.size(-1));
  if (spreads) copy(result, bias);
  multiply(result.dtype(), {.m = result.numel() / n,
                            .n = n,
                            .k = input.size(-1),
                            .a = {input.address(), row_stride(input), input.stride(-1)},
                            .b = transposed(matrices_of(weight)),
                            .result = rows,
                            .addend = spreads ? rows : matrices_of(bias)});
});

}  // namespace

Matrices matrices_of(const Tensor& tensor) {
  if (!tensor) return {};
  const auto stride = [&](int64_t d) {
    return tensor.rank() >= -d && tensor.size(d) != 1 ? tensor.stride(d) : 0;
  };
  return {tensor.address(), stride(-2), stride(-1), stride(-3)};
}

void multiply(Dtype dtype, Product p) {
  const int64_t results = p.batches * p.m * p.n;
  if (results == 0) return;
  if (!p.beta.truth) p.addend = {};
  if (!p.alpha.truth) p.k = 0;
  if (p.k <= kSmallDepth && (results <= kSmallResult || p.k == 0)) {
    return multiply_in_tiles(dtype, p);
  }
  const bool is_dot = p.m * p.n == 1 && p.batches <= kSmallResult;
  if (!is_dot && is_inexact(dtype) && cublas::is_loaded() && multiply_with_cublas(dtype, p)) return;
  const bool is_thin = p.m * p.n <= 16 || (p.k >= 1024 && (p.m == 1 || p.n == 1));
  is_thin&& results <= INT32_MAX ? multiply_as_dots(dtype, p) : multiply_in_tiles(dtype, p);
}

void multiply(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& addend,
              Number beta, Number alpha) {
  multiply(result.dtype(), {.m = result.size(-2),
                            .n = result.size(-1),
                            .k = a.size(-1),
                            .batches = result.rank() == 3 ? result.size(0) : 1,
                            .a = matrices_of(a),
                            .b = matrices_of(b),
                            .result = matrices_of(result),
                            .addend = matrices_of(addend),
                            .alpha = alpha,
                            .beta = beta});
}

}  // namespace tcuda
