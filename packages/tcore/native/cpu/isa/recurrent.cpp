// A step is cut into tiles of sequences by hidden units. A tile takes its product with the
// recurrent weights and then its gates, so threads meet once a step, and each keeps its weights in
// its cache.
#include "cpu/recurrent.h"

#include "cpu/isa/packing.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/simd/math.h"

namespace tc::cpu::TC_ISA {
namespace {

using shapes::Cell;

constexpr int64_t kTileSequences = 8 * kTileRows;
constexpr int64_t kFewSequences = 2;  // or steps: too few to repay packing the weights
constexpr int64_t kTaskWork = 128 << 10;

// Sequences [first, first + count) of a step, and one panel of columns.
struct Tile {
  int64_t first, count, column, columns;
};

// Calls visit(tile) on threads. Each element takes `depth` multiplications.
template <class T, class Visit>
void each_tile(int64_t sequences, int64_t columns, int64_t depth, const Visit& visit) {
  if (sequences == 0) return;
  const int64_t height = even_piece(sequences, kTileSequences),
                blocks = ceil_div(sequences, height);
  const int64_t grain = kTaskWork / ((height + 3) * kPanel<T> * (depth + 32));
  parallel_for(blocks * ceil_div(columns, kPanel<T>), grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % blocks * height, column = task / blocks * kPanel<T>;
      visit(Tile{first, smaller(height, sequences - first), column,
                 smaller(kPanel<T>, columns - column)});
    }
  });
}

// `count` matrices, a batch stride apart, that are the right-hand side of a product in every step.
template <class T>
class Weights {
 public:
  Weights(const Recurrence<T>& r, GemmInput source, int64_t depth, int64_t columns,
          int64_t count = 1)
      : source_(source),
        depth_(depth),
        panels_(ceil_div(columns, kPanel<T>)),
        packs_(source.data && r.steps > kFewSequences && r.starts[1] > kFewSequences),
        packed_(packs_ ? count * panels_ * depth * kPanel<T> : 0) {
    if (!packs_) return;
    parallel_for(panels_, kTaskWork / (8 * count * (depth + 1) * kPanel<T>),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t column = begin * kPanel<T>; column < end * kPanel<T>;
                        column += kPanel<T>) {
                     for (int64_t i = 0; i < count; ++i) {
                       pack_panels(advanced<T>(source, 0, column, i), depth,
                                   smaller(kPanel<T>, columns - column), panel(i, column));
                     }
                   }
                 });
  }

  // The tile of c = a * (matrix `which`) + beta * c + bias. The pointers are to whole operands.
  __attribute__((noinline)) void multiply(const Tile& tile, int64_t which, const T* a,
                                          int64_t a_stride, T* c, int64_t c_stride, T beta,
                                          const T* bias = nullptr) const {
    a += tile.first * a_stride;
    c += tile.first * c_stride + tile.column;
    if (bias) bias += tile.column;
    if (packs_) {
      return multiply_block(Block<T>{.rows = tile.count,
                                     .columns = tile.columns,
                                     .depth = depth_,
                                     .a = a,
                                     .a_row_stride = a_stride,
                                     .b = panel(which, tile.column),
                                     .c = c,
                                     .c_row_stride = c_stride,
                                     .beta = beta,
                                     .column_bias = bias});
    }
    gemm_serial(Gemm<T>{.m = tile.count,
                        .n = tile.columns,
                        .k = depth_,
                        .a = {a, a_stride, 1},
                        .b = advanced<T>(source_, 0, tile.column, which),
                        .c = {c, c_stride, 1},
                        .beta = beta,
                        .column_bias = bias});
  }

 private:
  T* panel(int64_t which, int64_t column) const {
    return packed_.data() + (which * panels_ + column / kPanel<T>)*depth_ * kPanel<T>;
  }

  GemmInput source_;
  int64_t depth_, panels_;
  bool packs_;
  Scratch<T> packed_;
};

// One vector of a tile's row, which may be cut short.
template <class T>
struct Lanes {
  int64_t column, count;

  TC_INLINE Vec<T> get(const T* row) const {
    return count == kLanes<T> ? load(row + column) : load_partial(row + column, count);
  }
  TC_INLINE void put(T* row, Vec<T> v) const {
    count == kLanes<T> ? store(row + column, v) : store_partial(row + column, v, count);
  }
};

// Calls body(sequence, lanes).
template <class T, class Body>
TC_INLINE void each_vector(const Tile& tile, const Body& body) {
  const int64_t end = tile.column + tile.columns;
  for (int64_t i = tile.first; i < tile.first + tile.count; ++i) {
    for (int64_t j = tile.column; j < end; j += kLanes<T>)
      body(i, Lanes<T>{j, smaller(kLanes<T>, end - j)});
  }
}

// A tile's parts of the rows are too scattered for the processor to foresee. Asked for before the
// product, they arrive during it.
template <class T>
void prefetch(const Tile& tile, const T* rows, int64_t stride, int64_t parts, int64_t part_width) {
  for (int64_t i = tile.first; i < tile.first + tile.count; ++i) {
    for (int64_t part = 0; part < parts; ++part) {
      const T* const start = rows + i * stride + part * part_width + tile.column;
      for (int64_t j = 0; j < tile.columns; j += 64 / sizeof(T))
        __builtin_prefetch(start + j, 0, 2);
    }
  }
}

template <class T>
void copy_rows(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t rows,
               int64_t columns) {
  for (int64_t i = 0; i < rows; ++i) {
    __builtin_memcpy(to + i * to_stride, from + i * from_stride, columns * sizeof(T));
  }
}

// Adds the input's share of the gates to the state's in `saved`, activates them and writes the new
// h.
template <class T>
void activate(const Recurrence<T>& r, const Tile& tile, const T* input, T* saved, T* h,
              int64_t h_stride) {
  const shapes::RecurrentRow row = r.row;
  const int64_t n = row.hidden;
  if (r.cell == Cell::lstm) {
    each_vector<T>(tile, [&, cells = r.c](int64_t s, Lanes<T> at) {
      T* const x = saved + s * row.end;
      const auto gate = [&](int k) {
        return at.get(input + s * row.gates + k * n) + at.get(x + k * n);
      };
      const Vec<T> i = sigmoid(gate(0)), f = sigmoid(gate(1)), g = tanh(gate(2)),
                   o = sigmoid(gate(3));
      const Vec<T> before = at.get(cells + s * n);
      const Vec<T> c = fma(f, before, i * g);
      at.put(x, i), at.put(x + n, f), at.put(x + 2 * n, g), at.put(x + 3 * n, o);
      at.put(x + row.memory, before);
      at.put(cells + s * n, c);
      at.put(h + s * h_stride, o * tanh(c));
    });
  } else if (r.cell == Cell::gru) {
    each_vector<T>(tile, [&](int64_t s, Lanes<T> at) {
      T* const x = saved + s * row.end;
      const T* const given = input + s * row.gates;
      const Vec<T> reset = sigmoid(at.get(given) + at.get(x)),
                   keep = sigmoid(at.get(given + n) + at.get(x + n));
      const Vec<T> recalled = at.get(x + 2 * n),
                   fresh = tanh(fma(reset, recalled, at.get(given + 2 * n)));
      at.put(x + row.memory, recalled);
      at.put(x, reset), at.put(x + n, keep), at.put(x + 2 * n, fresh);
      at.put(h + s * h_stride, fma(keep, at.get(x + row.previous) - fresh, fresh));
    });
  } else {
    each_vector<T>(tile, [&, is_relu = r.cell == Cell::relu](int64_t s, Lanes<T> at) {
      const Vec<T> x = at.get(input + s * n) + at.get(saved + s * row.end);
      const Vec<T> y = is_relu ? select(x < 0, Vec<T>{}, x) : tanh(x);
      at.put(saved + s * row.end, y);
      at.put(h + s * h_stride, y);
    });
  }
}

// From the gradient of the step's unprojected h to those of its gates, before their activation.
// `grads` starts at the step's first row. A GRU leaves in r.h what passes straight to the earlier
// h.
template <class T>
void differentiate(const Recurrence<T>& r, const Tile& tile, const T* saved, const T* grad_h,
                   const RecurrenceGradients<T> grads) {
  const shapes::RecurrentRow row = r.row;
  const int64_t n = row.hidden;
  if (r.cell == Cell::lstm) {
    each_vector<T>(tile, [&, cells = r.c](int64_t s, Lanes<T> at) {
      const T* const x = saved + s * row.end;
      T* const to = grads.input_gates + s * row.gates;
      const Vec<T> i = at.get(x), f = at.get(x + n), g = at.get(x + 2 * n), o = at.get(x + 3 * n);
      const Vec<T> before = at.get(x + row.memory), shown = tanh(fma(f, before, i * g));
      const Vec<T> dh = at.get(grad_h + s * n);
      const Vec<T> dc = fma(dh * o, 1 - shown * shown, at.get(cells + s * n));
      at.put(to, dc * g * i * (1 - i));
      at.put(to + n, dc * before * f * (1 - f));
      at.put(to + 2 * n, dc * i * (1 - g * g));
      at.put(to + 3 * n, dh * shown * o * (1 - o));
      at.put(cells + s * n, dc * f);
    });
  } else if (r.cell == Cell::gru) {
    each_vector<T>(tile, [&, states = r.h](int64_t s, Lanes<T> at) {
      const T* const x = saved + s * row.end;
      T *const to = grads.input_gates + s * row.gates, *const also =
                                                           grads.hidden_gates + s * row.gates;
      const Vec<T> reset = at.get(x), keep = at.get(x + n), fresh = at.get(x + 2 * n);
      const Vec<T> dh = at.get(grad_h + s * n), d_fresh = dh * (1 - keep) * (1 - fresh * fresh);
      const Vec<T> d_reset = d_fresh * at.get(x + row.memory) * reset * (1 - reset);
      const Vec<T> d_keep = dh * (at.get(x + row.previous) - fresh) * keep * (1 - keep);
      at.put(to, d_reset), at.put(to + n, d_keep), at.put(to + 2 * n, d_fresh);
      at.put(also, d_reset), at.put(also + n, d_keep), at.put(also + 2 * n, d_fresh * reset);
      at.put(states + s * n, dh * keep);
    });
  } else {
    each_vector<T>(tile, [&, is_relu = r.cell == Cell::relu](int64_t s, Lanes<T> at) {
      const Vec<T> y = at.get(saved + s * row.end), dh = at.get(grad_h + s * n);
      at.put(grads.input_gates + s * row.gates,
             is_relu ? select(y <= 0, Vec<T>{}, dh) : dh * (1 - y * y));
    });
  }
}

// The rows of the step that the forward pass takes at `turn`.
struct Step {
  int64_t start = 0, sequences = 0;
};

template <class T>
Step step_at(const Recurrence<T>& r, int64_t turn) {
  if (turn < 0 || turn >= r.steps) return {};
  const int64_t t = r.reverse ? r.steps - 1 - turn : turn;
  return {r.starts[t], r.starts[t + 1] - r.starts[t]};
}

Tile within(Tile tile, int64_t sequences) {
  tile.count = larger(0, smaller(tile.count, sequences - tile.first));
  return tile;
}

}  // namespace

template <class T>
void recur(const Recurrence<T>& r, const T* input, const T* b_hh, T* output) {
  const shapes::RecurrentRow& row = r.row;
  const int64_t n = row.hidden, width = row.state, gates = shapes::gate_count(r.cell);
  const Weights<T> w_hh(r, {r.w_hh, 1, width, n * width}, width, n, gates);
  const Weights<T> w_hr(r, {r.w_hr, 1, n}, n, width);
  for (int64_t turn = 0; turn < r.steps; ++turn) {
    const Step step = step_at(r, turn);
    T *const saved = r.saved + step.start * row.end, *const h = output + step.start * width;
    copy_rows(r.h, width, saved + row.previous, row.end, step.sequences, width);
    each_tile<T>(step.sequences, n, gates * width, [&](const Tile& tile) {
      for (int64_t gate = 0; gate < gates; ++gate) {
        prefetch(tile, input + step.start * row.gates + gate * n, row.gates, 1, n);
        prefetch(tile, saved + (gate + 1) * n, row.end, 1, n);
        w_hh.multiply(tile, gate, saved + row.previous, row.end, saved + gate * n, row.end, 0,
                      b_hh ? b_hh + gate * n : nullptr);
      }
      activate(r, tile, input + step.start * row.gates, saved, r.w_hr ? saved + row.unprojected : h,
               r.w_hr ? row.end : width);
    });
    if (r.w_hr) {
      each_tile<T>(step.sequences, width, n, [&](const Tile& tile) {
        w_hr.multiply(tile, 0, saved + row.unprojected, row.end, h, width, 0);
      });
    }
    copy_rows(h, 0, r.h, 0, 1, step.sequences * width);
  }
}

template <class T>
void recur_backward(const Recurrence<T>& r, const RecurrenceGradients<T>& grads) {
  const shapes::RecurrentRow& row = r.row;
  const int64_t n = row.hidden, width = row.state, gates = shapes::gate_count(r.cell);
  const Weights<T> w_hh(r, {r.w_hh, width, 1}, row.gates, width), w_hr(r, {r.w_hr, n, 1}, width, n);
  const Scratch<T> unprojected(r.w_hr ? r.starts[1] * n : 0);
  // Each round first takes the later step's gates back to r.h. The last round does only that.
  for (int64_t turn = r.steps - 1; turn >= -1; --turn) {
    const Step step = step_at(r, turn), later = step_at(r, turn + 1);
    const T* const saved = r.saved + step.start * row.end;
    const RecurrenceGradients<T> own{grads.output + step.start * width,
                                     grads.input_gates + step.start * row.gates,
                                     grads.hidden_gates + step.start * row.gates};
    each_tile<T>(larger(step.sequences, later.sequences), width, row.gates, [&](const Tile& whole) {
      prefetch(within(whole, step.sequences), saved, row.end, gates + 1, n);
      prefetch(within(whole, step.sequences), own.input_gates, row.gates, gates, n);
      if (const Tile tile = within(whole, later.sequences); tile.count) {
        w_hh.multiply(tile, 0, grads.hidden_gates + later.start * row.gates, row.gates, r.h, width,
                      r.cell == Cell::gru);
      }
      const Tile tile = within(whole, step.sequences);
      each_vector<T>(tile, [&](int64_t s, Lanes<T> at) {
        at.put(own.output + s * width, at.get(own.output + s * width) + at.get(r.h + s * width));
      });
      if (!r.w_hr) differentiate(r, tile, saved, own.output, own);
    });
    if (!r.w_hr) continue;
    each_tile<T>(step.sequences, n, width, [&](const Tile& tile) {
      w_hr.multiply(tile, 0, own.output, width, unprojected.data(), n, 0);
      differentiate(r, tile, saved, unprojected.data(), own);
    });
  }
}

template void recur(const Recurrence<float>&, const float*, const float*, float*);
template void recur(const Recurrence<double>&, const double*, const double*, double*);
template void recur_backward(const Recurrence<float>&, const RecurrenceGradients<float>&);
template void recur_backward(const Recurrence<double>&, const RecurrenceGradients<double>&);

}  // namespace tc::cpu::TC_ISA
