// What the launcher in ops/scan.cpp passes to the kernel of scan.cuh.
#pragma once

#include "arguments.h"

namespace tc {

constexpr int kScanRounds = 4;  // how many elements a thread reads before it uses any

// All are contiguous, of the shape (outer, length, inner).
struct ScanOperands {
  const void *input, *factors;
  void* result;
  int64_t* positions;
  int64_t length, inner;
  bool backwards;
};

// A group of `lanes` threads scans `part` elements of a line. Where a line has several parts,
// their totals are first found and then themselves scanned.
struct ScanPass {
  enum Stage : int32_t { kFindTotals, kScanTotals, kFinish };

  void* totals;
  int64_t lines, parts, part;
  int32_t lanes;
  Stage stage;
};

}  // namespace tc
