// The loop that every reduction runs: any dimensions, any strides, threaded, and pairwise.
#pragma once

#include "cpu/reducer.h"
#include "tensor/tensor.h"

namespace tc::cpu {

// Turns totals of `count` elements each into results.
using Finish = void (*)(void* totals, int64_t size, int64_t count);

struct TypedReducer {
  const Reducer& reducer;
  Dtype element;  // what it reads; input of another dtype is cast on the way
  Dtype total;    // what it accumulates
  Finish finish = nullptr;
};

// Reduces the dimensions in the mask `reduced` into the contiguous `result`, of any dtype.
// `centers`, if given, is contiguous, has an element for each result, and has the dtype `total`.
void reduce(const TypedReducer& how, const Tensor& input, uint64_t reduced, const Tensor& result,
            const Tensor& centers = {});

// The input of an op with a `dtype` argument, rounded to that dtype if it holds fewer values.
Tensor narrowed(const Tensor& input, Dtype dtype);

}  // namespace tc::cpu
