// cuBLAS is column-major, and a row-major matrix is its transpose there. So it is asked for
// result' = b' a': its A is our b, and its B our a.
#include "libraries/cublas.h"

#include "libraries/declarations.h"
#include "libraries/library.h"

#define LT(function) TCUDA_IN(cublas, function)

namespace tcuda::cublas {
namespace {

struct Layout {
  int64_t leading_stride, batch_stride;
  uint32_t transposed, alignment;
};

// All that the descriptors and the choice of algorithm depend on.
struct Problem {
  int64_t m, n, k, batches;
  Layout a, b, result;
  int16_t device;
  Dtype dtype;
  bool has_bias, has_addend, in_place;
  bool allows_tf32, allows_narrow_sums;
};

struct Plan {
  Descriptor operation{LT(cublasLtMatmulDescDestroy)};
  Descriptor a{LT(cublasLtMatrixLayoutDestroy)}, b{LT(cublasLtMatrixLayoutDestroy)};
  Descriptor result{LT(cublasLtMatrixLayoutDestroy)};
  cublasLtMatmulHeuristicResult_t choice = {};
  bool refused = true;
};

// Returns whether it succeeded, or else false for a problem that cuBLAS does not take.
bool accepted(cublasStatus_t status) {
  TCUDA_CHECK(status == CUBLAS_STATUS_SUCCESS || status == CUBLAS_STATUS_NOT_SUPPORTED ||
                  status == CUBLAS_STATUS_INVALID_VALUE || status == CUBLAS_STATUS_ARCH_MISMATCH,
              "cuBLAS error: ", LT(cublasLtGetStatusName)(status));
  return status == CUBLAS_STATUS_SUCCESS;
}

void check(cublasStatus_t status) {
  TCUDA_CHECK(status == CUBLAS_STATUS_SUCCESS, "cuBLAS error: ", LT(cublasLtGetStatusName)(status));
}

cublasLtHandle_t handle() {
  static cublasLtHandle_t handles[kMostDevices];
  cublasLtHandle_t& one = handles[active_stream().device];
  if (!one) check(LT(cublasLtCreate)(&one));
  return one;
}

cudaDataType_t type_of(Dtype dtype) {
  return dtype == Dtype::Float16     ? CUDA_R_16F
         : dtype == Dtype::BFloat16  ? CUDA_R_16BF
         : dtype == Dtype::Float32   ? CUDA_R_32F
         : dtype == Dtype::Float64   ? CUDA_R_64F
         : dtype == Dtype::Complex64 ? CUDA_C_32F
                                     : CUDA_C_64F;
}

bool is_double(Dtype dtype) { return dtype == Dtype::Float64 || dtype == Dtype::Complex128; }

// `others` are more addresses that the alignment must hold for.
Layout layout_of(const Gemm& gemm, const Operand& operand, uint64_t others = 0) {
  const int64_t batch_stride = gemm.batches > 1 ? operand.batch_stride : 0;
  const uint64_t bits = on_device(operand.data) | others | batch_stride * itemsize(gemm.dtype);
  return {operand.leading_stride, batch_stride, operand.transposed,
          1u << __builtin_ctzll(bits | 256)};
}

Problem problem_of(const Gemm& g) {
  constexpr const char* kModule = "tcore.backends.cuda";
  static const Setting tf32(kModule, "matmul", "allow_tf32");
  static const Setting float16(kModule, "matmul", "allow_fp16_reduced_precision_reduction");
  static const Setting bfloat16(kModule, "matmul", "allow_bf16_reduced_precision_reduction");
  return {.m = g.m,
          .n = g.n,
          .k = g.k,
          .batches = g.batches,
          .a = layout_of(g, g.a),
          .b = layout_of(g, g.b),
          .result = layout_of(g, g.result, on_device(g.addend) | on_device(g.bias)),
          .device = int16_t(active_stream().device),
          .dtype = g.dtype,
          .has_bias = g.bias != nullptr,
          .has_addend = g.addend != nullptr,
          .in_place = !g.addend || g.addend == g.result.data,
          .allows_tf32 = (g.dtype == Dtype::Float32 || g.dtype == Dtype::Complex64) && tf32.is_on(),
          .allows_narrow_sums =
              !is_half(g.dtype) || (g.dtype == Dtype::Float16 ? float16 : bfloat16).is_on()};
}

// The size of T must be that which the attribute is documented to have.
template <class T, class Setter>
bool set(Setter setter, void* descriptor, int attribute, T value) {
  return accepted(setter(descriptor, attribute, &value, sizeof value));
}

// `rows` and `columns` are of our matrix, as it is multiplied.
bool describe(Descriptor& target, const Problem& p, const Layout& layout, int64_t rows,
              int64_t columns) {
  if (layout.transposed) std::swap(rows, columns);
  const auto setter = LT(cublasLtMatrixLayoutSetAttribute);
  return accepted(LT(cublasLtMatrixLayoutCreate)(target.place(), type_of(p.dtype), columns, rows,
                                                 layout.leading_stride)) &&
         (p.batches == 1 ||
          (set<int32_t>(setter, target, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, p.batches) &&
           set<int64_t>(setter, target, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                        layout.batch_stride)));
}

bool set_bias(Plan& plan, const void* bias) {
  return set(LT(cublasLtMatmulDescSetAttribute), plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
             bias);
}

bool describe_operation(Plan& plan, const Problem& p, const void* bias) {
  const cublasComputeType_t compute = is_double(p.dtype) ? CUBLAS_COMPUTE_64F
                                      : p.allows_tf32    ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                         : CUBLAS_COMPUTE_32F;
  check(LT(cublasLtMatmulDescCreate)(plan.operation.place(), compute, type_of(widened(p.dtype))));
  const auto choose = [&](int attribute, int32_t value) {
    return set(LT(cublasLtMatmulDescSetAttribute), plan.operation, attribute, value);
  };
  return choose(CUBLASLT_MATMUL_DESC_TRANSA, p.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
         choose(CUBLASLT_MATMUL_DESC_TRANSB, p.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N) &&
         (!bias ||
          (choose(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS) && set_bias(plan, bias)));
}

bool choose_algorithm(Plan& plan, const Problem& p) {
  Descriptor wishes(LT(cublasLtMatmulPreferenceDestroy));
  check(LT(cublasLtMatmulPreferenceCreate)(wishes.place()));
  const auto wish = [&](int attribute, auto value) {
    check(LT(cublasLtMatmulPreferenceSetAttribute)(wishes, attribute, &value, sizeof value));
  };
  const uint64_t mebibytes = active_gpu().architecture >= 90 ? 32 : 4;  // as NVIDIA advises
  wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{mebibytes << 20});
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, p.b.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, p.a.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, p.result.alignment);
  wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, p.result.alignment);
  if (!p.allows_narrow_sums) {
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  }
  int found = 0;
  return accepted(LT(cublasLtMatmulAlgoGetHeuristic)(handle(), plan.operation, plan.b, plan.a,
                                                     plan.result, plan.result, wishes, 1,
                                                     &plan.choice, &found)) &&
         found > 0;
}

[[gnu::cold]] Plan plan_for(const Problem& p, const void* bias) {
  Plan plan;
  plan.refused = !(std::max(std::max(p.m, p.n), std::max(p.k, p.batches)) <= INT32_MAX &&
                   describe(plan.a, p, p.a, p.m, p.k) && describe(plan.b, p, p.b, p.k, p.n) &&
                   describe(plan.result, p, p.result, p.m, p.n) &&
                   describe_operation(plan, p, bias) && choose_algorithm(plan, p));
  return plan;
}

// A real scale is the first half of a complex one.
struct alignas(16) Scale {
  Scale(Dtype dtype, const Number& number) {
    if (is_double(dtype)) {
      doubles[0] = number.real, doubles[1] = number.imaginary;
    } else {
      singles[0] = number.single, singles[1] = float(number.imaginary);
    }
  }
  union {
    float singles[2];
    double doubles[2];
  };
};

bool follow(Plan& plan, const Gemm& g) {
  const Workspace workspace(plan.choice.workspaceSize);
  if (g.bias && !set_bias(plan, g.bias)) return false;
  const Scale alpha(g.dtype, g.alpha), beta(g.dtype, g.addend ? g.beta : Number{});
  return accepted(LT(cublasLtMatmul)(
      handle(), plan.operation, &alpha, g.b.data, plan.b, g.a.data, plan.a, &beta,
      g.addend ? g.addend : g.result.data, plan.result, g.result.data, plan.result,
      &plan.choice.algo, workspace.address(), plan.choice.workspaceSize, active_stream().handle));
}

}  // namespace

bool is_loaded() { return cublas_library.is_loaded(); }

bool run(const Gemm& g) {
  static auto& plans = *new Plans<Problem, Plan>;
  const Problem problem = problem_of(g);
  Plan* plan = plans.find(problem);
  if (!plan) plan = plans.add(problem, plan_for(problem, g.bias));
  if (!plan->refused && follow(*plan, g)) {
    ++cublas_library.calls;
    return true;
  }
  plan->refused = true;
  if (!g.bias) {  // with one, the caller tries again without it
    cublas_library.warn_of_refusal("a product of " + text_of(IntSpan{g.batches, g.m, g.k}) +
                                   " by " + text_of(IntSpan{g.batches, g.k, g.n}) + " in " +
                                   text_of(g.dtype));
  }
  return false;
}

}  // namespace tcuda::cublas
