"""Where tangents are kept, so that views and writes agree on them.

A tangent is never written in place. A write to a tensor replaces the tangent of its root, the
tensor that it is a view of, and the other views then read theirs from that by position.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import tcore
from tcore import Tensor, ops

Positions = np.ndarray[Any, np.dtype[np.int64]]


class Window(NamedTuple):
    """Where a tensor lies in its storage."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_complex: bool

    @classmethod
    def of(cls, tensor: Tensor) -> Window:
        return cls(
            tuple(tensor.shape), tensor.stride(), tensor.storage_offset(), tensor.is_complex()
        )

    def addresses(self) -> Positions:
        """Of each real number in it; a complex element has two, along a last dimension."""
        found: Positions = np.array(self.offset, np.int64)
        for size, stride in zip(self.shape, self.strides, strict=True):
            found = found[..., None] + np.arange(size) * stride
        return 2 * found[..., None] + np.arange(2) if self.is_complex else found

    def places_of(self, view: Window) -> Positions:
        """For each real number of the view, its place among these; one past them if outside."""
        own, wanted = self.addresses().ravel(), view.addresses()
        if not own.size:
            return np.zeros_like(wanted)
        first, span = own.min(), int(np.ptp(own)) + 1
        table = np.full(span + 1, own.size)
        table[own - first] = np.arange(own.size)
        if np.count_nonzero(table != own.size) != own.size:
            raise RuntimeError(
                f"forward mode: the elements of a dual tensor of shape {self.shape} and strides "
                f"{self.strides} overlap, so its memory has no one tangent: clone it first"
            )
        inside = (wanted >= first) & (wanted < first + span)
        return np.asarray(table[np.where(inside, wanted - first, span)])


def _real_parts(tensor: Tensor) -> Tensor:
    return ops.view_as_real(tensor) if tensor.is_complex() else tensor


def _from_parts(parts: Tensor, window: Window) -> Tensor:
    return ops.complex(parts[..., 0], parts[..., 1]) if window.is_complex else parts


class Slot:
    """The tangent of a tensor and of its twins; None stands for zeros."""

    __slots__ = ("_tangent", "_writes", "base", "window")

    def __init__(self, tensor: Tensor, source: Slot | None = None) -> None:
        self.window = Window.of(tensor)
        self.base: Slot | None = source and (source.base or source)
        self._tangent: Tensor | None = None
        # A root counts its writes, and a view notes that count when its tangent is right.
        self._writes = -1 if source else 0

    def is_empty(self) -> bool:
        root = self.base or self
        return root._tangent is None and (self._tangent is None or self._writes != root._writes)

    def assign(self, tangent: Tensor | None) -> None:
        """Note the tangent of a tensor that has just been made."""
        self._tangent = tangent
        if self.base:
            self._writes = self.base._writes

    def read(self) -> Tensor | None:
        root = self.base
        if root and self._writes != root._writes:
            if root._tangent is None or root.window == self.window:
                self.assign(root._tangent)
            else:
                parts, places = root._spread_for(self.window, root._tangent)
                self.assign(_from_parts(parts[places.reshape(-1)].view(places.shape), self.window))
        return self._tangent

    def write(self, tangent: Tensor) -> None:
        """Follow a write to the whole of the tensor."""
        root = self.base or self
        if root.window == self.window:
            root._tangent = tangent
        else:
            shape = (*root.window.shape, *[2] * root.window.is_complex)
            new = _real_parts(tangent)
            old = new.new_zeros(shape) if root._tangent is None else root._tangent
            parts, places = root._spread_for(self.window, old)
            parts.index_put_((places.reshape(-1),), new.reshape(-1))
            root._tangent = _from_parts(parts[:-1].view(shape), root.window)
        root._writes += 1
        self.assign(tangent)

    def _spread_for(self, view: Window, tangent: Tensor) -> tuple[Tensor, Tensor]:
        """A flat copy of the tangent with a zero at its end, and the view's places in that."""
        parts = _real_parts(tangent).reshape(-1)
        places = tcore.as_tensor(self.window.places_of(view), device=parts.device)
        return ops.cat([parts, parts.new_zeros(1)]), places
