"""Layers that only move elements."""

from tcore import ops

__all__ = ["pad"]

pad = ops.pad
