// What every reduction does before it reads data: check dimensions, size the result, order the
// loop.
#pragma once

#include <optional>

#include "tensor/tensor.h"

namespace tc::shapes {

// A bit for each dimension to reduce. No list, or an empty one, means all of them.
uint64_t reduced_dims(int64_t rank, std::optional<IntSpan> dims);
Dims reduced_shape(IntSpan shape, uint64_t reduced, bool keepdim);
// How many elements go into each element of the result.
int64_t reduced_count(IntSpan shape, uint64_t reduced);
// For a reduction that has no identity: raises IndexError if a reduced dimension is empty.
void check_has_elements(IntSpan shape, uint64_t reduced);

// The input's dimensions in two groups, each merged where possible, never empty, and ordered from
// the smallest step to the largest.
struct ReductionPlan {
  struct Axis {
    int64_t size;
    int64_t step;         // through the input, in bytes
    int64_t result_step;  // through the contiguous result, in elements
  };
  using Axes = SmallVector<Axis, 4>;

  ReductionPlan(const Tensor& input, uint64_t reduced_dims);

  Axes kept, reduced;
  int64_t results = 1;
  int64_t count = 1;  // of the elements behind each result
};

// The `reduce` key of a schema entry, as far as it decides the result.
struct ReductionRule {
  enum class Result : uint8_t { Same, ToInt64, Inexact, Truth };

  DtypeSet dtypes;
  Result result;
  bool needs_elements;
  bool empty_dim_is_none;
};

struct Reduction {
  Tensor result;  // uninitialised
  uint64_t reduced;
};
Reduction reduction(const ReductionRule& rule, const Tensor& input, std::optional<IntSpan> dims,
                    bool keepdim, std::optional<Dtype> dtype);

// A tensor seen as (outer, length, inner) around one dimension. Rank 0 counts as one element.
struct Lines {
  Lines(IntSpan shape, int64_t dim);

  int64_t outer = 1, length = 1, inner = 1;
};

}  // namespace tc::shapes
