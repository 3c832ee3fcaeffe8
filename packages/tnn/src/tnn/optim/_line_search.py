"""A line search for the strong Wolfe conditions.

Nocedal and Wright, Numerical Optimization, algorithms 3.5 and 3.6, with cubic interpolation.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from tcore import Tensor

_DECREASE, _CURVATURE = 1e-4, 0.9  # the book's c1 and c2


class Point(NamedTuple):
    """What was found at a distance `t` along the line."""

    t: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(p: Point, q: Point, low: float, high: float) -> float:
    """Of the cubic with the losses and slopes of two points (equation 3.59), or else the middle."""
    p, q = (p, q) if p.t <= q.t else (q, p)
    try:
        d1 = p.slope + q.slope - 3 * (p.loss - q.loss) / (p.t - q.t)
        d2 = math.sqrt(d1 * d1 - p.slope * q.slope)
        t = q.t - (q.t - p.t) * (q.slope + d2 - d1) / (q.slope - p.slope + 2 * d2)
    except (ValueError, ZeroDivisionError):
        t = math.nan
    return (low + high) / 2 if math.isnan(t) else min(max(t, low), high)


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, t: float, resolution: float, retries: int
) -> Point:
    """Search from the guess `t`, with at most `retries` more probes.

    It gives up on an interval shorter than `resolution`, and returns the better end.
    """

    def too_high(point: Point) -> bool:
        return not point.loss <= start.loss + _DECREASE * point.t * start.slope  # true of NaN

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -_CURVATURE * start.slope

    # Stride out until an interval must hold an acceptable point.
    last, new, used = start, probe(t), 0
    while used < retries:
        if too_high(new) or (used > 1 and new.loss >= last.loss):
            break
        if flat(new):
            return new
        if new.slope >= 0:
            break
        t = _cubic_minimum(last, new, new.t + 0.01 * (new.t - last.t), 10 * new.t)
        last, new, used = new, probe(t), used + 1
    else:
        last = start

    # Then shrink it.
    best, other = (new, last) if new.loss < last.loss else (last, new)
    was_near_an_end = False
    for _ in range(used, retries):
        low, high = sorted((best.t, other.t))
        if high - low < resolution:
            break
        t, margin = _cubic_minimum(best, other, low, high), (high - low) / 10
        near_an_end = min(high - t, t - low) < margin
        if near_an_end and (was_near_an_end or not low < t < high):
            t, near_an_end = high - margin if high - t < t - low else low + margin, False
        was_near_an_end = near_an_end
        new = probe(t)
        if too_high(new) or new.loss >= best.loss:
            best, other = (new, best) if new.loss < best.loss else (best, new)
        elif flat(new):
            return new
        else:
            best, other = new, best if new.slope * (other.t - best.t) >= 0 else other
    return best
