// cuBLASLt as its manual describes it, in plain loops. It refuses float16.
#include "memory.h"

namespace {

constexpr size_t kWorkspace = 1024;

struct Attributes {
  int64_t values[16];
  // `wide` has a bit for each attribute of 8 bytes. The others have 4.
  int set(int which, const void* value, size_t size, int wide) {
    if (size != (wide >> which & 1 ? 8u : 4u)) return CUBLAS_STATUS_INVALID_VALUE;
    memcpy(&values[which], value, size);
    return 0;
  }
};

struct Layout : Attributes {
  cudaDataType_t type;
  int64_t rows, columns, leading;

  int64_t batches() const {
    return std::max<int64_t>(values[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT], 1);
  }
  int64_t at(int64_t batch, int64_t row, int64_t column, bool transposed = false) const {
    if (transposed) std::swap(row, column);
    return batch * values[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET] + column * leading + row;
  }
  Elements read(const void* address, CUstream stream) const {
    return {address, at(batches() - 1, rows - 1, columns - 1) + 1, type, stream};
  }
};

struct Operation : Attributes {
  cudaDataType_t scale;
};

}  // namespace

extern "C" {

int cublasLtCreate(Attributes** handle) { return create(handle); }
const char* cublasLtGetStatusName(int) { return "a simulated failure"; }

int cublasLtMatrixLayoutCreate(Layout** place, int type, int64_t rows, int64_t columns,
                               int64_t leading) {
  *place = new Layout{{}, type, rows, columns, leading};
  return leading < rows ? CUBLAS_STATUS_INVALID_VALUE : 0;
}
int cublasLtMatrixLayoutSetAttribute(Layout* layout, int which, const void* value, size_t size) {
  return layout->set(which, value, size, 1 << CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
}
int cublasLtMatrixLayoutDestroy(Layout* layout) { return destroy(layout); }

int cublasLtMatmulDescCreate(Operation** place, int, int scale) {
  *place = new Operation{{}, scale};
  return 0;
}
int cublasLtMatmulDescSetAttribute(Operation* operation, int which, const void* value,
                                   size_t size) {
  return operation->set(which, value, size, 1 << CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}
int cublasLtMatmulDescDestroy(Operation* operation) { return destroy(operation); }

int cublasLtMatmulPreferenceCreate(Attributes** place) { return create(place); }
int cublasLtMatmulPreferenceSetAttribute(Attributes* wishes, int which, const void* value,
                                         size_t size) {
  return wishes->set(which, value, size, 1 << CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}
int cublasLtMatmulPreferenceDestroy(Attributes* wishes) { return destroy(wishes); }

// The algorithm is the four alignments that it was promised.
int cublasLtMatmulAlgoGetHeuristic(void*, Operation*, Layout* a, Layout*, Layout*, Layout*,
                                   Attributes* wishes, int, cublasLtMatmulHeuristicResult_t* choice,
                                   int* found) {
  memcpy(choice->algo.data, &wishes->values[CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], 4 * 8);
  choice->workspaceSize = kWorkspace;
  *found = a->type != CUDA_R_16F;
  return *found ? 0 : CUBLAS_STATUS_NOT_SUPPORTED;
}

int cublasLtMatmul(void*, Operation* operation, const void* alpha_at, const void* a_at, Layout* a,
                   const void* b_at, Layout* b, const void* beta_at, const void* c_at, Layout* c,
                   void* d_at, Layout* d, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                   size_t bytes, CUstream stream) {
  const bool turns_a = operation->values[CUBLASLT_MATMUL_DESC_TRANSA],
             turns_b = operation->values[CUBLASLT_MATMUL_DESC_TRANSB];
  const int64_t depth = turns_a ? a->rows : a->columns;
  const uint64_t* const promised = algorithm->data;
  if ((turns_a ? a->columns : a->rows) != d->rows ||
      (turns_b ? b->rows : b->columns) != d->columns || (turns_b ? b->columns : b->rows) != depth ||
      !is_aligned(a_at, promised[0]) || !is_aligned(b_at, promised[1]) ||
      !is_aligned(c_at, promised[2]) || !is_aligned(d_at, promised[3]) || !workspace ||
      !is_aligned(workspace, 256) || bytes < kWorkspace) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const Value alpha = scale_at(alpha_at, operation->scale),
              beta = scale_at(beta_at, operation->scale);
  const bool has_bias = operation->values[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_BIAS;
  Elements left = a->read(a_at, stream), right = b->read(b_at, stream),
           addend = c->read(c_at, stream), result = d->read(d_at, stream);
  Elements bias(has_bias
                    ? reinterpret_cast<void*>(operation->values[CUBLASLT_MATMUL_DESC_BIAS_POINTER])
                    : d_at,
                d->rows, d->type, stream);
  for (int64_t batch = 0; batch < d->batches(); ++batch) {
    for (int64_t i = 0; i < d->rows; ++i) {
      for (int64_t j = 0; j < d->columns; ++j) {
        Value total = 0;
        for (int64_t k = 0; k < depth; ++k) {
          total += left.get(a->at(batch, i, k, turns_a)) * right.get(b->at(batch, k, j, turns_b));
        }
        total *= alpha;
        if (beta != 0.0) total += beta * addend.get(c->at(batch, i, j));
        result.set(d->at(batch, i, j), has_bias ? total + bias.get(i) : total);
      }
    }
  }
  result.write_back();
  return 0;
}
}
