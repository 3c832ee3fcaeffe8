#include "shapes/reduction_plan.h"

#include "tensor/geometry.h"

namespace tc::shapes {
namespace {

using Axis = ReductionPlan::Axis;
using Axes = ReductionPlan::Axes;

// An expanded axis reads no new memory, so it goes outermost: as unsigned, step 0 less 1 is
// largest.
bool is_inside(const Axis& a, const Axis& b) { return uint64_t(a.step - 1) < uint64_t(b.step - 1); }

void order_and_merge(Axes& axes) {
  if (axes.empty()) axes.push_back({1, 0, 0});
  for (int64_t i = 1; i < axes.size(); ++i) {
    for (int64_t j = i; j > 0 && is_inside(axes[j], axes[j - 1]); --j) {
      std::swap(axes[j], axes[j - 1]);
    }
  }
  int64_t last = 0;
  for (int64_t i = 1; i < axes.size(); ++i) {
    const Axis inner = axes[last], outer = axes[i];
    if (outer.step == inner.step * inner.size &&
        outer.result_step == inner.result_step * inner.size) {
      axes[last].size *= outer.size;
    } else {
      axes[++last] = outer;
    }
  }
  axes.resize(last + 1);
}

Dtype result_dtype(ReductionRule::Result rule, Dtype input, std::optional<Dtype> asked) {
  switch (rule) {
    case ReductionRule::Result::ToInt64:
      return asked.value_or(is_inexact(input) ? input : Dtype::Int64);
    case ReductionRule::Result::Truth:
      return input == Dtype::UInt8 ? input : Dtype::Bool;
    case ReductionRule::Result::Inexact:
      TC_CHECK(is_inexact(asked.value_or(input)), "cannot compute in ", asked.value_or(input),
               ": pass a floating or complex tensor, or such a dtype=");
      break;
    case ReductionRule::Result::Same:
      break;
  }
  return asked.value_or(input);
}

}  // namespace

uint64_t reduced_dims(int64_t rank, std::optional<IntSpan> dims) {
  return dims && !dims->empty() ? dim_mask(*dims, rank) : ~uint64_t{0};
}

Dims reduced_shape(IntSpan shape, uint64_t reduced, bool keepdim) {
  Dims result;
  for (int64_t d = 0; d < shape.size(); ++d) {
    if (!(reduced >> d & 1)) {
      result.push_back(shape[d]);
    } else if (keepdim) {
      result.push_back(1);
    }
  }
  return result;
}

int64_t reduced_count(IntSpan shape, uint64_t reduced) {
  uint64_t count = 1;  // may wrap, but only in a shape that has a zero
  for (int64_t d = 0; d < shape.size(); ++d) {
    if (reduced >> d & 1) count *= shape[d];
  }
  return count;
}

void check_has_elements(IntSpan shape, uint64_t reduced) {
  for (int64_t d = 0; d < shape.size(); ++d) {
    TC_CHECK_AS(INDEX, shape[d] > 0 || !(reduced >> d & 1), "dimension ", d, " of the shape ",
                shape, " is empty, and this reduction needs at least one element");
  }
}

ReductionPlan::ReductionPlan(const Tensor& input, uint64_t reduced_dims) {
  for (int64_t d = input.rank() - 1; d >= 0; --d) {
    const int64_t size = input.size(d);
    if (size == 1) continue;
    const int64_t step = input.stride(d) * input.itemsize();
    if (reduced_dims >> d & 1) {
      reduced.push_back({size, step, 0});
      count *= size;
    } else {
      kept.push_back({size, step, results});
      results *= size;
    }
  }
  order_and_merge(kept);
  order_and_merge(reduced);
}

Reduction reduction(const ReductionRule& rule, const Tensor& input, std::optional<IntSpan> dims,
                    bool keepdim, std::optional<Dtype> dtype) {
  const bool reduces_none = rule.empty_dim_is_none && dims && dims->empty();
  const uint64_t reduced = reduces_none ? 0 : reduced_dims(input.rank(), dims);
  const Dtype type = result_dtype(rule.result, input.dtype(), dtype);
  check_dtype(type, rule.dtypes);
  if (is_complex(input.dtype()) && !is_complex(type) && type != Dtype::Bool) {
    warn({"casting ", input.dtype(), " to ", type, " discards the imaginary part"});
  }
  if (rule.needs_elements && input.numel() == 0) {
    TC_CHECK(dims && !dims->empty(), "a tensor of shape ", input.shape(),
             " has no elements to choose from: pass dim= with dimensions that are not empty");
    check_has_elements(input.shape(), reduced);
  }
  return {empty(reduced_shape(input.shape(), reduced, keepdim), type, input.device()), reduced};
}

Lines::Lines(IntSpan shape, int64_t dim) {
  dim = wrap_dim(dim, shape.size());
  for (int64_t d = 0; d < shape.size(); ++d)
    (d < dim ? outer : d > dim ? inner : length) *= shape[d];
}

}  // namespace tc::shapes
