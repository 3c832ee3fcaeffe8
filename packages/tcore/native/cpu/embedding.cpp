#include "generated/embedding.h"

#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskElements = 16 << 10;

// A private copy of the indices, which therefore stay in range once they are checked.
class Indices {
 public:
  Indices(const Tensor& indices, int64_t rows) : count(indices.numel()), values_(count) {
    const Tensor given = contiguous(indices, Dtype::Int64);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = values_[i] = given.data<int64_t>()[i];
      TC_CHECK_AS(INDEX, index >= 0 && index < rows, "index ", index,
                  " is out of range for a table of ", rows, " rows");
    }
  }
  int64_t operator[](int64_t i) const { return values_[i]; }

  const int64_t count;

 private:
  Scratch<int64_t> values_;
};

// The uses of each row, in order, as linked lists. They let each row belong to one thread.
class Uses {
 public:
  static constexpr int64_t kEnd = -1;

  Uses(const Indices& indices, int64_t rows) : first_(rows), next_(indices.count) {
    for (int64_t row = 0; row < rows; ++row) first_[row] = kEnd;
    for (int64_t i = indices.count; i-- > 0;) next_[i] = std::exchange(first_[indices[i]], i);
  }
  int64_t first(int64_t row) const { return first_[row]; }
  int64_t next(int64_t use) const { return next_[use]; }

 private:
  Scratch<int64_t> first_, next_;
};

template <class T>
double norm_of(const T* row, int64_t width, int64_t stride, double order) {
  double total = order == -__builtin_inf() ? __builtin_inf() : 0;
  for (int64_t i = 0; i < width; ++i) {
    const double size = __builtin_fabs(convert<double>(row[i * stride]));
    if (!__builtin_isinf(order)) {
      total += order == 2 ? size * size : order == 0 ? size != 0 : __builtin_pow(size, order);
    } else if (size != size || (order > 0 ? size > total : size < total)) {
      total = size;
    }
  }
  return __builtin_isinf(order) || order == 0 ? total : __builtin_pow(total, 1 / order);
}

}  // namespace

void embedding(const Tensor& weight, const Tensor& indices, int64_t, bool, bool,
               const Tensor& result) {
  const Indices rows(indices, weight.size(0));
  if (result.numel() == 0) return;
  const int64_t width = weight.size(1), size = weight.itemsize();
  const int64_t row_step = weight.stride(0) * size, step = weight.stride(1) * size;
  parallel_for(rows.count, kTaskElements / width, [&](int64_t begin, int64_t end) {
    const char* const table = weight.bytes();
    char* to = result.bytes() + begin * width * size;
    for (int64_t i = begin; i < end; ++i, to += width * size) {
      const char* const from = table + rows[i] * row_step;
      if (step == size) {
        std::memcpy(to, from, width * size);
      } else {
        for (int64_t j = 0; j < width; ++j) std::memcpy(to + j * size, from + j * step, size);
      }
    }
  });
}

void embedding_backward(const Tensor& grad, const Tensor& indices, int64_t rows, int64_t padding,
                        bool scale_by_frequency, const Tensor& result) {
  const Indices named(indices, rows);
  if (result.numel() == 0) return;
  const Uses uses(named, rows);
  const Tensor terms = contiguous(grad, widened(grad.dtype()));
  const Staged sums(result, terms.dtype());
  const int64_t width = result.size(1) * (is_complex(grad.dtype()) ? 2 : 1);
  const int64_t grain = kTaskElements / (width * (1 + named.count / rows));
  with_type<kFullFloats>(real_of(terms.dtype()), [&]<class T>() {
    parallel_for(rows, grain, [&, width](int64_t begin, int64_t end) {
      std::memset(sums.data<T>() + begin * width, 0, (end - begin) * width * sizeof(T));
      for (int64_t row = begin; row < end; ++row) {
        if (row == padding) continue;
        T* const sum = sums.data<T>() + row * width;
        int64_t count = 0;
        for (int64_t use = uses.first(row); use != Uses::kEnd; use = uses.next(use), ++count) {
          const T* const term = terms.data<T>() + use * width;
          for (int64_t j = 0; j < width; ++j) sum[j] += term[j];
        }
        if (!scale_by_frequency || count < 2) continue;
        for (int64_t j = 0; j < width; ++j) sum[j] /= count;
      }
    });
  });
  sums.commit();
}

void embedding_renorm(const Tensor& weight, const Tensor& indices, double max_norm, double order) {
  const Indices named(indices, weight.size(0));
  if (weight.numel() == 0) return;
  const Uses uses(named, weight.size(0));
  const int64_t width = weight.size(1), stride = weight.stride(1);
  with_type<kFloating>(weight.dtype(), [&]<class T>() {
    parallel_for(named.count, kTaskElements / width, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if (uses.first(named[i]) != i) continue;
        T* const row = weight.data<T>() + named[i] * weight.stride(0);
        const double norm = norm_of(row, width, stride, order);
        if (!(norm > max_norm)) continue;
        const double scale = max_norm / (norm + 1e-7);
        for (int64_t j = 0; j < width; ++j) {
          row[j * stride] = convert<T>(convert<double>(row[j * stride]) * scale);
        }
      }
    });
  });
}

}  // namespace tc::cpu
