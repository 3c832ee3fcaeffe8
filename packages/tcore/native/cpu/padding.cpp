#include "shapes/padding.h"

#include <algorithm>

#include "cpu/channels.h"
#include "cpu/copy.h"
#include "cpu/parallel.h"
#include "cpu/pieces.h"
#include "cpu/runs.h"
#include "generated/arranging.h"
#include "shapes/slicing.h"

namespace tc::cpu {
namespace {

constexpr int64_t kTaskElements = 32 << 10;

// Of a result, which is contiguous in one format or the other.
MemoryFormat format_of(const Tensor& result) {
  return result.is_contiguous() ? MemoryFormat::Contiguous : result.suggested_format();
}

// Where position `p` of a padded dimension comes from.
int64_t source_of(int64_t p, int64_t size, int64_t before, int64_t after, Border border) {
  const int64_t c = p - before;
  if (c >= 0 && c < size) return c;
  if (border == Border::Replicate) return c < 0 ? 0 : size - 1;
  if (border == Border::Reflect) return c < 0 ? -c : 2 * (size - 1) - c;
  // A negative width crops first, and what is left wraps around.
  const int64_t kept = size + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
  return c < 0 ? c + kept : c - kept;
}

// The padded dimensions of contiguous planes, as lines of `inner` elements for each position.
class Lines {
 public:
  Lines(const Tensor& plain, const Tensor& padded, IntSpan pad, Border border, MemoryFormat format)
      : inner(format == MemoryFormat::Contiguous ? 1 : plain.size(1)), count(1), plain_count(1) {
    for (int64_t i = 0; i < pad.size() / 2; ++i) {
      const int64_t size = plain.size(-1 - i), before = pad[2 * i], after = pad[2 * i + 1];
      Table sources;
      for (int64_t p = 0; p < padded.size(-1 - i); ++p) {
        const int64_t source = source_of(p, size, before, after, border);
        if (i == 0) sources.push_back(source);
        for (int64_t k = 0; i > 0 && k < count; ++k) {
          sources.push_back(source * plain_count + line_sources[k]);
        }
      }
      if (i == 0) {
        columns = sources, plain_width = size;
        begin = std::clamp<int64_t>(before, 0, columns.size());
        end = std::clamp<int64_t>(before + size, 0, columns.size());
      } else {
        line_sources = sources, count = sources.size(), plain_count *= size;
      }
    }
    planes = padded.numel() / (count * columns.size() * inner);
  }

  // Calls move(offset in the plain tensor, offset in the padded one, length) for runs of elements.
  template <class Move>
  void each_run(int64_t first_line, int64_t last_line, Move move) const {
    const int64_t width = columns.size(), step = inner, left = begin, right = end;
    const int64_t* const from = columns.data();
    int64_t plane = first_line / count, index = first_line % count;
    for (int64_t line = first_line; line < last_line; ++line) {
      const int64_t plain = (plane * plain_count + line_sources[index]) * plain_width;
      const auto run = [&](int64_t x, int64_t length) {
        move((plain + from[x]) * step, (line * width + x) * step, length * step);
      };
      if (left < right) run(left, right - left);
      for (int64_t x = 0; x < left; ++x) run(x, 1);
      for (int64_t x = right; x < width; ++x) run(x, 1);
      if (++index == count) index = 0, ++plane;
    }
  }

  using Table = SmallVector<int64_t, 64>;
  int64_t inner, planes;
  int64_t count, plain_count;  // of lines in a plane
  int64_t plain_width = 0;
  int64_t begin = 0, end = 0;  // the padded columns that are not border
  Table line_sources{0}, columns;
};

template <int Size>
void copy_lines(const Lines& lines, const char* plain, char* padded) {
  const int64_t grain = kTaskElements / (lines.columns.size() * lines.inner);
  parallel_for(lines.planes * lines.count, grain, [&](int64_t begin, int64_t end) {
    lines.each_run(begin, end, [=](int64_t from, int64_t to, int64_t length) {
      length == 1 ? __builtin_memcpy(padded + to * Size, plain + from * Size, Size)
                  : __builtin_memcpy(padded + to * Size, plain + from * Size, length * Size);
    });
  });
}

template <class T>
void sum_lines(const Lines& lines, const T* padded, T* plain) {
  const int64_t size = lines.plain_count * lines.plain_width * lines.inner;
  parallel_for(lines.planes, kTaskElements / size, [&](int64_t begin, int64_t end) {
    __builtin_memset(plain + begin * size, 0, (end - begin) * size * sizeof(T));
    lines.each_run(begin * lines.count, end * lines.count,
                   [=](int64_t to, int64_t from, int64_t length) {
                     add_run(plain + to, padded + from, length);
                   });
  });
}

}  // namespace

void constant_pad(const Tensor& input, IntSpan pad, Scalar value, const Tensor& result) {
  Tensor source = input, target = result;
  for (int64_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = input.rank() - 1 - i / 2, before = pad[i], after = pad[i + 1];
    const int64_t cropped = before < 0 ? -before : 0;
    const int64_t length = input.size(dim) - cropped + (after < 0 ? after : 0);
    source = narrowed(source, dim, cropped, length);
    target = narrowed(target, dim, before + cropped, length);
  }
  if (target.numel() < result.numel()) fill(result, value);
  copy(target, source);
}

void border_pad(const Tensor& input, IntSpan pad, std::string_view mode, const Tensor& result) {
  if (result.numel() == 0) return;
  const MemoryFormat format = format_of(result);
  constexpr decltype(&copy_lines<1>) kBySize[] = {copy_lines<1>, copy_lines<2>, copy_lines<4>,
                                                  copy_lines<8>, copy_lines<16>};
  kBySize[__builtin_ctzll(input.itemsize())](Lines(input, result, pad, border_named(mode), format),
                                             contiguous(in_memory_order(input, format)).bytes(),
                                             result.bytes());
}

void border_pad_backward(const Tensor& grad, IntSpan, IntSpan pad, std::string_view mode,
                         const Tensor& result) {
  if (grad.numel() == 0) return fill(result, 0);
  const MemoryFormat format = format_of(result);
  const Dtype dtype = widened(grad.dtype());
  const auto sum = [&](const std::array<Tensor, 2>& pieces) {
    const auto& [plain, padded] = pieces;
    const Staged sums(in_memory_order(plain, format), dtype);
    const Tensor values = contiguous(in_memory_order(padded, format), dtype);
    Lines lines(plain, padded, pad, border_named(mode), format);
    if (is_complex(dtype)) lines.inner *= 2;
    with_type<kFullFloats>(real_of(dtype),
                           [&]<class T>() { sum_lines(lines, values.data<T>(), sums.data<T>()); });
    sums.commit();
  };
  if (!is_half(grad.dtype())) return sum({result, grad});
  const int64_t spatial = format == MemoryFormat::Contiguous ? pad.size() / 2 : result.rank() - 2;
  for_each_piece_of_images(std::array{result, grad}, spatial, format, sum);
}

}  // namespace tc::cpu
