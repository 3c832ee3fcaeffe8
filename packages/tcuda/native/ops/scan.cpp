#include "ops/scan.h"

#include <bit>

#include "kernels/scan.h"
#include "launch/kernel.h"
#include "ops/copying.h"

namespace tcuda {
namespace {

constexpr int64_t kWarp = 32, kThreadsPerProcessor = 1024, kLargestState = 32;
// Three launches pay only if they spare each thread several times this many elements.
constexpr int64_t kLeastPerThread = 16, kFewestParts = 8;

struct Scan {
  const char* scanner;
  Tensor result, positions = {}, factors = {};
  bool backwards = false;
  bool serial = false;  // for a scanner that is associative only up to a branch
};

void scan(const Scan& scan, const Tensor& given, int64_t dim) {
  static Kernel kernel("scan.cuh", "scan");
  if (!given.numel()) return;
  const Tensor input = contiguous(given), factors = contiguous(scan.factors);
  dim = wrap_dim(dim, input.rank());
  const int64_t length = input.rank() ? input.size(dim) : 1, lines = input.numel() / length;
  const int64_t inner = input.rank() ? ext::count_of(input.shape().from(dim + 1)) : 1;
  const ScanOperands operands{input.address(),
                              factors.address(),
                              scan.result.address(),
                              reinterpret_cast<int64_t*>(scan.positions.address()),
                              length,
                              inner,
                              scan.backwards};
  Function& function = kernel({scan.scanner, input.dtype(), scan.result.dtype()});

  // Neighbouring threads take neighbouring lines where those are closer in memory.
  const int64_t lanes =
      scan.serial || inner >= 8
          ? 1
          : std::min<int64_t>(std::bit_ceil(uint64_t(ceil_div(length, kScanRounds))), kWarp);
  int64_t parts = std::min(kThreadsPerProcessor * active_gpu().processors / (lines * lanes),
                           length / (lanes * kLeastPerThread));
  if (scan.serial || parts < kFewestParts) parts = 1;
  const int64_t round = lanes * kScanRounds, part = ceil_div(length, parts * round) * round;
  parts = ceil_div(length, part);

  const Tensor totals = parts > 1 ? empty({lines * parts * kLargestState}, Dtype::UInt8) : Tensor();
  const Grid grid{ceil_div(lines * parts * lanes, kThreads), kThreads};
  ScanPass pass{totals.address(), lines, parts, part, int32_t(lanes), ScanPass::kFindTotals};
  if (parts > 1) {
    function(grid, operands, pass);
    const int64_t whole = ceil_div(parts, kWarp * kScanRounds) * kWarp * kScanRounds;
    function({ceil_div(lines * kWarp, kThreads), kThreads}, operands,
             ScanPass{pass.totals, lines, parts, whole, kWarp, ScanPass::kScanTotals});
  }
  pass.stage = ScanPass::kFinish;
  function(grid, operands, pass);
}

const Provides sums({"cumsum"}, [](const Call& call) {
  cumsum(call.tensor(0), call.integer(1), call.result());
});
const Provides products({"cumprod"}, [](const Call& call) {
  scan({"RunningProduct", call.result()}, call.tensor(0), call.integer(1));
});
const Provides log_sums({"logcumsumexp"}, [](const Call& call) {
  const bool serial = is_complex(call.result().dtype());
  scan({.scanner = "RunningLogSumExp", .result = call.result(), .serial = serial}, call.tensor(0),
       call.integer(1));
});
const Provides maxima({"cummax"}, [](const Call& call) {
  scan({"RunningMaximum", call.result(), call.result(1)}, call.tensor(0), call.integer(1));
});
const Provides minima({"cummin"}, [](const Call& call) {
  scan({"RunningMinimum", call.result(), call.result(1)}, call.tensor(0), call.integer(1));
});
const Provides recurrences({"_recurrence"}, [](const Call& call) {
  scan({"Recurrence", call.result(), {}, call.tensor(0), call.flag(3)}, call.tensor(1),
       call.integer(2));
});

}  // namespace

void cumsum(const Tensor& input, int64_t dim, const Tensor& result) {
  scan({"RunningSum", result}, input, dim);
}

}  // namespace tcuda
