"""The order in which a packed batch holds sequences of equal length.

It decides which sequence gets which dropout mask, so a seed repeats PyTorch's run only if the order
is the same. That is the order of the GNU C++ library's unstable sort: quicksort around a median of
three, down to runs of 16, then a stable pass.
"""

_RUN = 16


def longest_first(lengths: list[int]) -> list[int]:
    """The indices of `lengths`, from the greatest to the least."""
    order = list(range(len(lengths)))
    pending = [(0, len(order))]
    while pending:
        start, stop = pending.pop()
        if stop - start > _RUN:
            cut = _partition(order, lengths, start, stop)
            pending += [(start, cut), (cut, stop)]
    return sorted(order, key=lambda index: -lengths[index])


def _partition(order: list[int], lengths: list[int], start: int, stop: int) -> int:
    left, middle, right = start + 1, (start + stop) // 2, stop - 1
    a, b, c = (lengths[order[place]] for place in (left, middle, right))
    if a > b:
        median = middle if b > c else right if a > c else left
    else:
        median = left if a > c else right if b > c else middle
    order[start], order[median] = order[median], order[start]
    pivot = lengths[order[start]]
    while True:
        while lengths[order[left]] > pivot:
            left += 1
        while lengths[order[right]] < pivot:
            right -= 1
        if left >= right:
            return left
        order[left], order[right] = order[right], order[left]
        left, right = left + 1, right - 1
