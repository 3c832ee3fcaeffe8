// The derivatives of gamma and beta draws in their parameters.
#include "cpu/in_doubles.h"
#include "cpu/parallel.h"
#include "cpu/special/draw_slopes.h"
#include "generated/samplers.h"

namespace tc::cpu {
namespace {

constexpr int64_t kGrain = 256;

}  // namespace

void standard_gamma_grad(const Tensor& input, const Tensor& output, const Tensor& result) {
  parallel_for(result.numel(), kGrain, [&](int64_t begin, int64_t end) {
    map_in_doubles(begin, end, special::gamma_slope, result, input, output);
  });
}

void dirichlet_grad(const Tensor& x, const Tensor& alpha, const Tensor& total,
                    const Tensor& result) {
  parallel_for(result.numel(), kGrain, [&](int64_t begin, int64_t end) {
    map_in_doubles(begin, end, special::beta_slope, result, x, alpha, total);
  });
}

}  // namespace tc::cpu
