#include "cpu/reduce.h"

#include "cpu/cast.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "shapes/reduction_plan.h"

namespace tc::cpu {
namespace {

using shapes::ReductionPlan;
using Axis = ReductionPlan::Axis;

constexpr int64_t kLongestLine = 16384;  // elements that `along` gets in one line
constexpr int64_t kMostLines = 128;      // lines that `across` gets
constexpr int64_t kNarrowLine = 32;      // adjacent lines this short are read in groups
constexpr int64_t kGroup = 32;
constexpr int64_t kWidestTile = 1024;      // results that are computed together
constexpr int64_t kStagedElements = 4096;  // of a block that has to be cast or gathered
constexpr int64_t kTaskElements = 65536;
constexpr int64_t kEnoughTasks = 64;
constexpr int64_t kSlackBytes = 64;  // that `across` may write past its totals

int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Blocks are cut along the first axis, so a longer one takes its place if it is under `least`.
void lengthen_first(ReductionPlan::Axes& axes, int64_t least) {
  for (Axis& axis : axes) {
    if (axes[0].size < least && axis.size > axes[0].size) std::swap(axes[0], axis);
  }
}

// Results are computed in tiles along the first kept axis. The elements behind a tile are cut into
// blocks along the first reduced axis, and the blocks' totals are merged as a binary tree. When
// tiles are few, threads take pieces of that tree. Every cut depends on sizes alone.
class Loop {
 public:
  Loop(const TypedReducer& how, const Tensor& input, uint64_t reduced, const Tensor& result,
       const Tensor& centers)
      : how_(how), plan_(input, reduced), input_(input), result_(result), centers_(centers) {
    if (plan_.kept[0].size < 16) lengthen_first(plan_.reduced, 8);
    lengthen_first(plan_.kept, 64 / plan_.count);
    const Axis &kept = plan_.kept[0], &run = plan_.reduced[0];
    is_along_ = kept.size == 1 || (run.size > 1 && kept.step != input.itemsize() &&
                                   (kept.step == 0 || (run.step && run.step <= kept.step)));
    const Axis& line = is_along_ ? run : kept;
    is_staged_ = input.dtype() != how.element || (line.size > 1 && line.step != input.itemsize());
    if (is_along_) {
      depth_ = smaller(run.size, is_staged_ ? kStagedElements : kLongestLine);
      width_ = larger(1, smaller(kTaskElements / plan_.count, kStagedElements / depth_));
      width_ = smaller(smaller(width_, kept.size), kWidestTile);
    } else {
      width_ = smaller(kept.size, kWidestTile);
      is_grouped_ = !is_staged_ && !centers && width_ <= kNarrowLine && run.size >= 8 * kGroup &&
                    run.step == width_ * input.itemsize();
      const int64_t most = is_grouped_ ? kGroup * kMostLines : kMostLines;
      depth_ = smaller(run.size, is_staged_ ? smaller(most, kStagedElements / width_) : most);
    }
    blocks_per_run_ = divide_up(run.size, depth_);
    tiles_per_row_ = divide_up(kept.size, width_);
    tile_bytes_ = width_ * itemsize(how.total) + kSlackBytes;
  }

  void run() const {
    const int64_t tiles = plan_.results / plan_.kept[0].size * tiles_per_row_;
    const int64_t blocks = plan_.count / plan_.reduced[0].size * blocks_per_run_;
    const int64_t work = width_ * plan_.count;
    const int64_t pieces = smaller(blocks, smaller(work / kTaskElements, kEnoughTasks / tiles));
    if (pieces <= 1) {
      return parallel_for(tiles, divide_up(kTaskElements, work), [&](int64_t begin, int64_t end) {
        const Scratch<char> totals(tile_bytes_);
        for (int64_t t = begin; t < end; ++t) {
          fold(tile(t), 0, blocks, totals.data());
          write(tile(t), totals.data());
        }
      });
    }
    const Scratch<char> partials(tiles * pieces * tile_bytes_);
    parallel_for(tiles * pieces, 1, [&](int64_t task, int64_t) {
      const int64_t piece = task % pieces;
      fold(tile(task / pieces), blocks * piece / pieces, blocks * (piece + 1) / pieces,
           &partials[task * tile_bytes_]);
    });
    for (int64_t t = 0; t < tiles; ++t) {
      char* const totals = &partials[t * pieces * tile_bytes_];
      const Tile part = tile(t);
      for (int64_t gap = 1; gap < pieces; gap *= 2) {
        for (int64_t i = 0; i + gap < pieces; i += 2 * gap) {
          how_.reducer.merge(totals + i * tile_bytes_, totals + (i + gap) * tile_bytes_,
                             part.width);
        }
      }
      write(part, totals);
    }
  }

 private:
  struct Tile {
    char* data;
    int64_t first_result, width;
  };

  Tile tile(int64_t number) const {
    const Axis& first = plan_.kept[0];
    const int64_t start = number % tiles_per_row_ * width_;
    Tile tile{input_.bytes() + start * first.step, start * first.result_step,
              smaller(width_, first.size - start)};
    number /= tiles_per_row_;
    for (const Axis* axis = &first + 1; number; number /= axis++->size) {
      tile.data += number % axis->size * axis->step;
      tile.first_result += number % axis->size * axis->result_step;
    }
    return tile;
  }

  void fold(const Tile& tile, int64_t begin, int64_t end, char* totals) const {
    if (end - begin == 1) return fold_block(tile, begin, totals);
    const int64_t middle = begin + (end - begin) / 2;
    fold(tile, begin, middle, totals);
    const Scratch<char> others(tile_bytes_);
    fold(tile, middle, end, others.data());
    how_.reducer.merge(totals, others.data(), tile.width);
  }

  void fold_block(const Tile& tile, int64_t number, char* totals) const {
    const Axis &kept = plan_.kept[0], &run = plan_.reduced[0];
    const int64_t start = number % blocks_per_run_ * depth_;
    const int64_t depth = smaller(depth_, run.size - start);
    char* data = tile.data + start * run.step;
    number /= blocks_per_run_;
    for (const Axis* axis = &run + 1; number; number /= axis++->size) {
      data += number % axis->size * axis->step;
    }
    Block block = is_along_ ? Block{data, tile.width, kept.step, depth}
                            : Block{data, depth, run.step, tile.width};
    if (is_grouped_) return fold_in_groups(block, totals);
    const auto kernel = is_along_ ? how_.reducer.along : how_.reducer.across;
    if (!is_staged_ && !centers_) return kernel(block, nullptr, totals);

    const int64_t line_bytes = block.length * itemsize(how_.element);
    const Scratch<char> staged(is_staged_ ? block.lines * line_bytes : 0);
    if (is_staged_) {
      cast_rows(dense_row(staged.data(), how_.element), line_bytes,
                {data, is_along_ ? run.step : kept.step, input_.dtype()}, block.step, block.length,
                block.lines);
      block = {staged.data(), block.lines, line_bytes, block.length};
    }
    const Scratch<char> centers(tile_bytes_);
    if (centers_) cast_row(dense_row(centers.data(), how_.total), row(centers_, tile), tile.width);
    kernel(block, centers_ ? centers.data() : nullptr, totals);
  }

  // Short lines would leave vectors half empty, so each kGroup of them is taken as one long line.
  void fold_in_groups(const Block& block, char* totals) const {
    const Reducer& reducer = how_.reducer;
    const int64_t groups = block.lines / kGroup, line_bytes = block.length * itemsize(how_.total);
    const Scratch<char> wide(kGroup * line_bytes + kSlackBytes);
    reducer.across({block.data, groups, kGroup * block.step, kGroup * block.length}, nullptr,
                   wide.data());
    for (int64_t half = kGroup / 2; half > 0; half /= 2) {
      reducer.merge(wide.data(), &wide[half * line_bytes], half * block.length);
    }
    const char* const rest = block.data + groups * kGroup * block.step;
    reducer.across({rest, block.lines % kGroup, block.step, block.length}, nullptr, totals);
    reducer.merge(totals, wide.data(), block.length);
  }

  void write(const Tile& tile, char* totals) const {
    if (how_.finish) how_.finish(totals, tile.width, plan_.count);
    cast_row(row(result_, tile), dense_row(totals, how_.total), tile.width);
  }

  // A tile's part of a tensor that has one element for each result.
  Row row(const Tensor& tensor, const Tile& tile) const {
    const int64_t size = tensor.itemsize();
    return {tensor.bytes() + tile.first_result * size, plan_.kept[0].result_step * size,
            tensor.dtype()};
  }

  const TypedReducer& how_;
  ReductionPlan plan_;
  const Tensor &input_, &result_, &centers_;
  bool is_along_;  // whether lines follow the reduced axis
  bool is_grouped_ = false;
  bool is_staged_;  // whether blocks are first copied into a buffer
  int64_t width_;   // results in a tile
  int64_t depth_;   // elements that a block has for each of them
  int64_t blocks_per_run_, tiles_per_row_, tile_bytes_;
};

// The total of one contiguous line, finished.
void reduce_line(const TypedReducer& how, const char* data, int64_t length, void* total) {
  how.reducer.along({data, 1, 0, length}, nullptr, total);
  if (how.finish) how.finish(total, 1, length);
}

}  // namespace

void reduce(const TypedReducer& how, const Tensor& input, uint64_t reduced, const Tensor& result,
            const Tensor& centers) {
  if (result.numel() == 0) return;
  if (input.numel() == 0) {
    Complex<double> identity;  // the largest element
    reduce_line(how, nullptr, 0, &identity);
    return fill(result, Scalar::load(&identity, how.total));
  }
  if (result.numel() == 1 && input.numel() <= kLongestLine && input.is_contiguous() && !centers &&
      input.dtype() == how.element && result.dtype() == how.total) {
    return reduce_line(how, input.bytes(), input.numel(), result.bytes());
  }
  Loop(how, input, reduced, result, centers).run();
}

Tensor narrowed(const Tensor& input, Dtype dtype) {
  if (input.dtype() == dtype) return input;
  const bool is_exact = !is_half(dtype) && !is_limited(dtype) && !is_limited(input.dtype()) &&
                        promote_types(input.dtype(), dtype) == dtype;
  return is_exact ? input : contiguous(input, dtype);
}

}  // namespace tc::cpu
