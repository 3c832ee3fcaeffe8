#include "cpu/chain.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/parallel.h"
#include "cpu/pointwise_loop.h"
#include "cpu/scratch.h"

namespace tc::cpu {
namespace {

constexpr int kMostRows = PointwiseOp::kMostOperands + 1;
constexpr int64_t kBlockBytes = 4096;  // of one value; a few such blocks stay in L1
constexpr int64_t kLine = 64;
// Blocks a whole number of pages apart would make loads wait for unrelated stores.
constexpr int64_t kSlotBytes = kBlockBytes + 5 * kLine;
constexpr int64_t kLeastPrefetched = 1 << 20;  // bytes; less is likely to be in cache already

// A step, with the place of each of its rows: the result's first, then the operands'.
struct Stage {
  explicit Stage(const ChainStep& step)
      : loop(*step.plan, step.work), count(step.plan->op.operand_count + 1) {
    std::fill_n(slots, kMostRows, -1);
    for (int i = 0; i < count; ++i) rows[i] = loop.row(i);
  }

  PointwiseLoop loop;
  int count;
  Row rows[kMostRows];         // at the first element
  int slots[kMostRows];        // the buffer that holds the row's block, or -1 for its own memory
  int walked[kMostRows] = {};  // its operand in `walk`, if it is broadcast or strided
  std::optional<Walk> walk;
};

class Program {
 public:
  explicit Program(Span<ChainStep> steps) : count_(steps[0].plan->result().numel()) {
    stages_.reserve(steps.size());
    for (int64_t s = 0; s < steps.size(); ++s) add(steps, s);
    int64_t widest = 1;
    for (const Stage& stage : stages_) widest = std::max(widest, itemsize(stage.rows[0].dtype));
    block_ = kBlockBytes / widest;
  }

  int64_t count() const { return count_; }

  void run(int64_t begin, int64_t end) const {
    const Scratch<char> buffers(last_reader_.size() * kSlotBytes + 1);
    const int64_t share = block_ / stages_.size() + 1;
    for (int64_t first = begin; first < end; first += block_) {
      const int64_t length = std::min(block_, end - first);
      int64_t fetched = first + length;
      for (const Stage& stage : stages_) {
        // Each stage asks for its share of the next block, so that memory is busy throughout.
        const int64_t goal = std::min({fetched + share, first + 2 * block_, count_});
        prefetch(std::exchange(fetched, goal), goal);
        run(stage, buffers.data(), first, length);
      }
    }
  }

 private:
  static bool is_result_of(const ChainStep& step, const Tensor* operand) {
    return operand && operand->is(step.plan->result());
  }

  void add(Span<ChainStep> steps, int64_t s) {
    const PointwisePlan& plan = *steps[s].plan;
    Stage& stage = stages_.emplace_back(steps[s]);
    for (int i = 0; i < plan.op.operand_count; ++i) {
      const Tensor* const operand = plan.tensor(i);
      int64_t source = 0;
      while (source < s && !is_result_of(steps[source], operand)) ++source;
      if (source < s) {
        stage.slots[i + 1] = stages_[source].slots[0];
      } else if (!plan.is_flat(i)) {
        walk_through(stage, plan.result(), *operand, i + 1);
      } else if (stage.rows[i + 1].step) {
        stream(stage.rows[i + 1]);
      }
    }
    if (stage.walk) stage.walk->in_memory_order().merge();
    if (steps[s].stored) {
      stream(stage.rows[0]);
    } else {
      stage.slots[0] = take_slot(steps, s);
    }
  }

  static void walk_through(Stage& stage, const Tensor& result, const Tensor& operand, int row) {
    // The first operand only gives the order; its address is never used.
    if (!stage.walk) stage.walk.emplace(result.shape()).add(operand.bytes(), result.strides(), 1);
    stage.walked[row] = stage.walk->operands();
    stage.walk->add(operand);
  }

  int take_slot(Span<ChainStep> steps, int64_t s) {
    int64_t slot = 0;
    while (slot < last_reader_.size() && last_reader_[slot] >= s) ++slot;
    if (slot == last_reader_.size()) last_reader_.push_back(s);
    for (int64_t later = s + 1; later < steps.size(); ++later) {
      for (int i = 0; i < steps[later].plan->op.operand_count; ++i) {
        if (is_result_of(steps[s], steps[later].plan->tensor(i))) last_reader_[slot] = later;
      }
    }
    return slot;
  }

  void stream(const Row& row) {
    const auto same = [&](const Row& other) { return other.data == row.data; };
    if (count_ * row.step >= kLeastPrefetched &&
        std::none_of(streams_.begin(), streams_.end(), same)) {
      streams_.push_back(row);
    }
  }

  void prefetch(int64_t begin, int64_t end) const {
    for (const Row& row : streams_) {
      for (int64_t at = begin * row.step; at < end * row.step; at += kLine) {
        __builtin_prefetch(row.data + at);
      }
    }
  }

  static void run(const Stage& stage, char* buffers, int64_t first, int64_t length) {
    Row rows[kMostRows];
    const auto place = [&](int i, int64_t done) {
      const Row& row = stage.rows[i];
      char* const data =
          stage.slots[i] < 0 ? row.data + first * row.step : buffers + stage.slots[i] * kSlotBytes;
      return Row{data + done * row.step, row.step, row.dtype};
    };
    if (!stage.walk) {
      for (int i = 0; i < stage.count; ++i) rows[i] = place(i, 0);
      return stage.loop.run(rows, length);
    }
    int64_t done = 0;
    stage.walk->run(first, first + length,
                    [&](char* const* at, const int64_t* steps, int64_t size) {
                      for (int i = 0; i < stage.count; ++i) {
                        const int k = stage.walked[i];
                        rows[i] = k ? Row{at[k], steps[k], stage.rows[i].dtype} : place(i, done);
                      }
                      stage.loop.run(rows, size);
                      done += size;
                    });
  }

  int64_t count_, block_;
  std::vector<Stage> stages_;  // which never move, since a loop points into itself
  Dims last_reader_;           // of each slot
  SmallVector<Row, 8> streams_;
};

}  // namespace

void run_chain(Span<ChainStep> steps) {
  const Program program(steps);
  int64_t grain = steps[0].work.grain;
  for (const ChainStep& step : steps) grain = std::min(grain, step.work.grain);
  parallel_for(program.count(), grain,
               [&](int64_t begin, int64_t end) { program.run(begin, end); });
}

}  // namespace tc::cpu
