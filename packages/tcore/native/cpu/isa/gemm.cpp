// Cuts a matrix product into tasks for the threads, and each task into blocks for the caches.
//
// A task owns a rectangle of c and packs its own blocks of b, so threads never wait for each other.
// Only the cuts along k affect rounding, and they depend on the sizes alone.
#include "cpu/gemm.h"

#include "cpu/determinism.h"
#include "cpu/isa/bfloat16_pairs.h"
#include "cpu/isa/packing.h"
#include "cpu/isa/thin_product.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "tensor/platform.h"

namespace tc::cpu::TC_ISA {
namespace {

constexpr int64_t kPackedRows = 48;       // Rows of a that are packed at once, if any are.
constexpr int64_t kTaskWork = 128 << 10;  // Multiply-adds that are worth a task.
constexpr int64_t kStripElements = 4096;  // Of c, which wait in the level 1 cache to be rounded.
constexpr int64_t kTasksPerThread = 4;

// Of b, which should stay in the level 2 cache while rows of a and c pass through it.
int64_t block_bytes() { return larger(128 << 10, smaller(level2_cache_bytes() / 2, 1 << 20)); }

// The same product, as c' = b' a'.
template <class T>
Gemm<T> transposed(const Gemm<T>& p) {
  return {p.n,
          p.m,
          p.k,
          TC_ISA::transposed(p.b),
          TC_ISA::transposed(p.a),
          {p.c.data, p.c.column_stride, p.c.row_stride, p.c.batch_stride, p.c.encoding},
          p.alpha,
          p.beta,
          p.column_bias,
          p.row_bias,
          p.batches};
}

template <class T>
TC_INLINE GemmInput as_input(const GemmOutput<T>& c) {
  return {c.data, c.row_stride, c.column_stride, c.batch_stride, c.encoding};
}

// The rectangle of one batch's c that starts at (row, column).
template <class T>
Gemm<T> part_of(Gemm<T> p, int64_t batch, int64_t row, int64_t rows, int64_t column,
                int64_t columns) {
  p.m = smaller(p.m - row, rows);
  p.n = smaller(p.n - column, columns);
  p.batches = 1;
  p.a = advanced<T>(p.a, row, 0, batch);
  p.b = advanced<T>(p.b, 0, column, batch);
  p.c.data =
      static_cast<T*>(const_cast<void*>(advanced<T>(as_input(p.c), row, column, batch).data));
  if (p.row_bias) p.row_bias += row;
  if (p.column_bias) p.column_bias += column;
  return p;
}

// A rough count of cycles beyond the useful arithmetic: idle lanes, packing and reordering c.
template <class T>
double overhead(const Gemm<T>& p) {
  const double m = p.m, n = p.n, k = p.k;
  const double idle = m * (round_up(p.n, kLanes<T>) - n) * k / (2 * kLanes<T>);
  const double pack_b = n * k * (p.b.column_stride == 1 ? 0.25 : 0.5);
  const double pack_a = p.a.column_stride == 1 ? 0 : m * k * 0.5;
  const double reorder = p.c.column_stride == 1 ? 0 : m * n * (p.beta == 0 ? 1 : 3) + 200;
  return idle + pack_a + pack_b + reorder;
}

// Turns the product to whichever of its two orientations is cheaper.
template <class T>
TC_INLINE Gemm<T> oriented(Gemm<T> p) {
  // The stride of a dimension of size 1 is arbitrary.
  if (p.n == 1) p.c.column_stride = 1;
  if (p.m == 1) p.c.row_stride = 1;
  if (is_thin(p) && p.m <= p.n) return p;
  // A scaled sum and a column's bias round once, but twice when the bias becomes a row's.
  if (p.alpha != 1 && (p.row_bias || p.column_bias) && batch_invariant()) return p;
  const Gemm<T> other = transposed(p);
  if (is_thin(other)) return other;
  return !is_thin(p) && overhead(other) < overhead(p) ? other : p;
}

// How operands are packed and multiplied. A word is one T of a packed operand.
template <class T>
struct Method {
  int64_t elements_per_word = 1;
  void (*pack_a)(const GemmInput&, int64_t, int64_t, T*, int64_t) = pack_rows<T>;
  void (*pack_b)(const GemmInput&, int64_t, int64_t, T*) = pack_panels<T>;
  void (*multiply)(const Block<T>&) = multiply_block<T>;
};

template <class T>
TC_INLINE Method<T> method_for([[maybe_unused]] const Gemm<T>& p) {
#ifdef TC_BFLOAT16_PAIRS
  if constexpr (std::is_same_v<T, float>) {
    if (p.a.encoding == Encoding::bfloat16 && multiplies_pairs(p)) {
      return {2, pack_pair_rows, pack_pair_panels, multiply_pairs};
    }
  }
#endif
  return {};
}

// Whether a c of halves needs no sums kept between blocks, so that strips can be rounded at once.
template <class T>
bool rounds_by_strips(const Gemm<T>& p) {
  return p.c.encoding != Encoding::native && p.beta == 0 &&
         p.k <= kBlockDepth * method_for(p).elements_per_word;
}

// For a c with contiguous rows, which is native or rounds by strips.
template <class T>
void multiply_blocks(const Gemm<T>& p) {
  const Method<T> method = method_for(p);
  const int shift = method.elements_per_word == 2;
  const auto words = [=](int64_t elements) { return (elements + shift) >> shift; };
  const int64_t depth = even_piece(words(p.k), kBlockDepth);
  const int64_t columns =
      even_piece(p.n, block_bytes() / sizeof(T) / larger(depth, 128), kPanel<T>);
  // An operand that fits in the level 1 cache is as good as packed.
  const auto is_small = [&](int64_t stride) { return depth * stride * sizeof(T) <= (32 << 10); };
  const bool packs_a = p.a.encoding != Encoding::native || !is_small(p.a.column_stride);
  const bool packs_b = p.b.encoding != Encoding::native || p.b.column_stride != 1 ||
                       p.n % kLanes<T> != 0 || !is_small(p.b.row_stride);
  const bool rounds = std::is_same_v<T, float> && p.c.encoding != Encoding::native;
  const int64_t strip = larger(1, kStripElements / columns / kTileRows) * kTileRows;
  const int64_t rows = rounds ? smaller(strip, kPackedRows) : packs_a ? kPackedRows : p.m;
  const int64_t b_size = packs_b ? depth * columns : 0;
  const int64_t a_stride = spread_stride(depth);
  const int64_t a_size = packs_a ? rows * a_stride : 0;
  const Scratch<T> packed(b_size + a_size + (rounds ? rows * columns : 0));
  T *const packed_a = packed.data() + b_size, *const unrounded = packed_a + a_size;

  Block<T> block{.c_row_stride = rounds ? columns : p.c.row_stride, .alpha = p.alpha};
  for (int64_t j = 0; j < p.n; j += columns) {
    block.columns = smaller(p.n - j, columns);
    for (int64_t k = 0; k < p.k; k += depth << shift) {
      const int64_t elements = smaller(p.k - k, depth << shift);
      block.depth = words(elements);
      block.beta = k == 0 ? p.beta : 1;
      block.column_bias = k == 0 && p.column_bias ? p.column_bias + j : nullptr;
      const GemmInput b = advanced<T>(p.b, k, j);
      if (packs_b) method.pack_b(b, elements, block.columns, packed.data());
      block.b = packs_b ? packed.data() : static_cast<const T*>(b.data);
      block.b_depth_stride = packs_b ? kPanel<T> : b.row_stride;
      block.b_panel_stride = packs_b ? block.depth * kPanel<T> : kPanel<T>;

      for (int64_t i = 0; i < p.m; i += rows) {
        block.rows = smaller(p.m - i, rows);
        GemmInput a = advanced<T>(p.a, i, k);
        if (packs_a) {
          method.pack_a(a, block.rows, elements, packed_a, a_stride);
          a = {packed_a, a_stride, 1};
        }
        block.a = static_cast<const T*>(a.data);
        block.a_row_stride = a.row_stride;
        block.a_depth_stride = a.column_stride;
        const int64_t place = i * p.c.row_stride + j;
        block.c = rounds ? unrounded : p.c.data + place;
        block.row_bias = k == 0 && p.row_bias ? p.row_bias + i : nullptr;
        method.multiply(block);
        if constexpr (std::is_same_v<T, float>) {
          if (!rounds) continue;
          round_rows(unrounded, columns, block.rows, block.columns,
                     reinterpret_cast<uint16_t*>(p.c.data) + place, p.c.row_stride, p.c.encoding);
        }
      }
    }
  }
}

// Moves a finished piece of c from its buffer into place.
template <class T>
void unpack(const T* from, int64_t stride, int64_t rows, int64_t columns, const GemmOutput<T>& c) {
  if constexpr (std::is_same_v<T, float>) {
    if (c.encoding != Encoding::native) {
      if (c.column_stride == 1) {
        return round_rows(from, stride, rows, columns, reinterpret_cast<uint16_t*>(c.data),
                          c.row_stride, c.encoding);
      }
      const Scratch<T> turned(rows * columns);
      unpack_transposed(from, stride, rows, columns, turned.data(), rows);
      return round_rows(turned.data(), rows, columns, rows, reinterpret_cast<uint16_t*>(c.data),
                        c.column_stride, c.encoding);
    }
  }
  if (c.row_stride == 1) {
    return unpack_transposed(from, stride, rows, columns, c.data, c.column_stride);
  }
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t x = 0; x < columns; ++x) {
      c.data[y * c.row_stride + x * c.column_stride] = from[y * stride + x];
    }
  }
}

// For any other c: computes pieces of it in a buffer, then moves them into place.
template <class T>
void multiply_buffered(const Gemm<T>& p, bool thin) {
  const int64_t rows = even_piece(p.m, 512, kTileRows);
  const int64_t columns = even_piece(p.n, thin ? 4096 : 256, kPanel<T>);
  const Scratch<T> buffer(rows * columns);
  for (int64_t i = 0; i < p.m; i += rows) {
    for (int64_t j = 0; j < p.n; j += columns) {
      Gemm<T> piece = part_of(p, 0, i, rows, j, columns);
      const GemmOutput<T> c = piece.c;
      if (p.beta != 0) pack_rows(as_input(c), piece.m, piece.n, buffer.data(), columns);
      piece.c = {buffer.data(), columns, 1};
      thin ? multiply_thin(piece) : multiply_blocks(piece);
      unpack(buffer.data(), columns, piece.m, piece.n, c);
    }
  }
}

// `thin` is decided for the whole product, so that the way it is cut cannot change the method.
template <class T>
void multiply_one(const Gemm<T>& p, bool thin) {
  const bool native = p.c.encoding == Encoding::native;
  if (thin) return native ? multiply_thin(p) : multiply_buffered(p, true);
  const bool in_place = p.c.column_stride == 1 && (native || rounds_by_strips(p));
  in_place ? multiply_blocks(p) : multiply_buffered(p, false);
}

// Whether there is less to multiply than any other method would spend in setting up.
template <class T>
bool is_trivial(const Gemm<T>& p) {
  const bool native = p.a.encoding == Encoding::native && p.b.encoding == Encoding::native &&
                      p.c.encoding == Encoding::native;
  return p.k == 0 ||
         (native && (p.m | p.n | p.k) < 32 && p.m * p.n * p.k <= 32 && !batch_invariant());
}

// The batches [begin, end), element by element.
template <class T>
void multiply_trivially(Gemm<T> p, int64_t begin, int64_t end) {
  if (p.k == 0) p.alpha = 0;  // An empty sum is zero even if alpha is infinite.
  p.c.data += begin * p.c.batch_stride;
  for (int64_t batch = begin; batch < end; ++batch, p.c.data += p.c.batch_stride) {
    for (int64_t i = 0; i < p.m; ++i) {
      const T* a = static_cast<const T*>(p.a.data) + batch * p.a.batch_stride + i * p.a.row_stride;
      const T* b = static_cast<const T*>(p.b.data) + batch * p.b.batch_stride;
      for (int64_t j = 0; j < p.n; ++j, b += p.b.column_stride) {
        T sum = 0;
        for (int64_t k = 0; k < p.k; ++k) sum += a[k * p.a.column_stride] * b[k * p.b.row_stride];
        finish_element(p, i, j, sum);
      }
    }
  }
}

template <class T>
void multiply_serially(const Gemm<T>& product) {
  if (product.m == 0 || product.n == 0) return;
  if (is_trivial(product)) return multiply_trivially(product, 0, product.batches);
  const Gemm<T> p = oriented(product);
  if (p.batches == 1) return multiply_one(p, is_thin(p));
  for (int64_t batch = 0; batch < p.batches; ++batch) {
    multiply_one(part_of(p, batch, 0, p.m, 0, p.n), is_thin(p));
  }
}

// For a small c and a long k: each task sums a stretch of k into its own copy of c.
template <class T>
void multiply_by_stretches(const Gemm<T>& p, int64_t stretch) {
  const int64_t parts = ceil_div(p.k, stretch), size = p.m * p.n;
  const Scratch<T> partial(parts * size);
  parallel_for(p.k, stretch, [&](int64_t begin, int64_t end) {
    multiply_serially<T>({.m = p.m,
                          .n = p.n,
                          .k = end - begin,
                          .a = advanced<T>(p.a, 0, begin),
                          .b = advanced<T>(p.b, begin, 0),
                          .c = {&partial[begin / stretch * size], p.n, 1}});
  });
  parallel_for(p.m, ceil_div(2048, p.n), [&](int64_t begin, int64_t end) {
    for (int64_t part = 1; part < parts; ++part) {
      const T* from = &partial[part * size];
      for (int64_t i = begin * p.n; i < end * p.n; ++i) partial[i] += from[i];
    }
    for (int64_t i = begin; i < end; ++i) {
      for (int64_t j = 0; j < p.n; ++j) finish_element(p, i, j, partial[i * p.n + j]);
    }
  });
}

template <class T>
void multiply_in_parallel(const Gemm<T>& product) {
  // A thin product is bound by memory, which makes it as slow as one of several rows.
  const double work = double(larger(product.m, 4)) * larger(product.n, 4) * larger(product.k, 4);
  if (work * product.batches < 2 * kTaskWork || product.m == 0 || product.n == 0) {
    return multiply_serially(product);
  }
  if (is_trivial(product)) {
    return parallel_for(product.batches, 256, [&](int64_t begin, int64_t end) {
      multiply_trivially(product, begin, end);
    });
  }
  if (product.batches == 1 && product.m * product.n <= kSmallResult &&
      product.c.encoding == Encoding::native &&
      product.k >= larger(2048, 16 * larger(product.m, product.n)) && !batch_invariant()) {
    // A power of two of parts shares out evenly among the usual numbers of threads.
    int64_t parts = 2;
    while (parts < 64 && product.k / parts >= 4 * kBlockDepth && work / parts > kTaskWork)
      parts *= 2;
    return multiply_by_stretches(product, round_up(ceil_div(product.k, parts), kLanes<T>));
  }

  const Gemm<T> p = oriented(product);
  const bool thin = is_thin(p);
  const int64_t threads = num_threads();
  const double worthwhile = work * p.batches / kTaskWork;
  const int64_t most = threads == 1 ? 1 : threads * kTasksPerThread;
  const int64_t wanted = worthwhile < most ? int64_t(worthwhile) : most;
  // A cut between rows packs b again, which costs more than reading a again after one between
  // columns.
  int64_t row_cuts = 1, column_cuts = 1;
  while (p.batches * row_cuts * column_cuts < wanted) {
    const int64_t rows = p.m / row_cuts, columns = p.n / column_cuts;
    const bool idle_threads = p.batches * row_cuts * column_cuts < threads;
    const bool cut_rows = rows >= (idle_threads ? 2 * kTileRows : 256);
    const bool cut_columns = columns >= (idle_threads ? 2 * kPanel<T> : 128);
    if (!cut_rows && !cut_columns) break;
    (cut_rows && (!cut_columns || rows > columns) ? row_cuts : column_cuts) *= 2;
  }
  const int64_t rows = round_up(ceil_div(p.m, row_cuts), kTileRows);
  const int64_t columns = round_up(ceil_div(p.n, column_cuts), kPanel<T>);
  const int64_t across = ceil_div(p.n, columns), per_batch = ceil_div(p.m, rows) * across;
  const int64_t grain = per_batch == 1 ? int64_t(kTaskWork / (work + 4096)) : 1;
  parallel_for(p.batches * per_batch, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t place = task % per_batch;
      multiply_one(part_of(p, task / per_batch, place / across * rows, rows,
                           place % across * columns, columns),
                   thin);
    }
  });
}

}  // namespace

void gemm(const Gemm<float>& product) { multiply_in_parallel(product); }
void gemm(const Gemm<double>& product) { multiply_in_parallel(product); }
void gemm_serial(const Gemm<float>& product) { multiply_serially(product); }
void gemm_serial(const Gemm<double>& product) { multiply_serially(product); }

}  // namespace tc::cpu::TC_ISA
