"""What every architecture offers, so that it can be loaded, given a new head and saved."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import tnn
from tcore import Tensor
from thub.models._config import Config
from thub.models.preprocessing import ImagePreprocessing, TextPreprocessing


class Model(tnn.Module):
    """A module that knows its constructor's `options`, its `labels` and its `preprocessing`."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        """`arguments` is the subclass's `locals()`."""
        super().__init__()
        self.options = {k: v for k, v in arguments.items() if k not in ("self", "__class__")}
        self.labels: list[str] | None = None
        self.preprocessing: ImagePreprocessing | TextPreprocessing | None = None

    @staticmethod
    def options_from(config: Config) -> dict[str, Any]:
        """The constructor's arguments for a config of the transformers library, or of timm."""
        raise NotImplementedError

    @staticmethod
    def adapt(weights: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        """Those libraries' weights, as this class names them. It may refine `options`."""
        raise NotImplementedError

    def replace_head(self, num_classes: int) -> None:
        """Put an untrained classifier in place of the head, or with 0 none. It has no labels."""
        raise NotImplementedError

    def _new_head(self, width: int, num_classes: int) -> tnn.Module:
        if isinstance(num_classes, bool) or not isinstance(num_classes, int) or num_classes < 0:
            raise ValueError(f"num_classes must be an integer from 0 up, not {num_classes!r}")
        self.options["num_classes"], self.labels = num_classes, None
        return self._new_linear(width, num_classes) if num_classes else tnn.Identity()

    def _new_linear(self, inputs: int, outputs: int) -> tnn.Linear:
        like = next(self.parameters())
        return tnn.Linear(inputs, outputs, device=like.device, dtype=like.dtype)


def renamed(weights: Mapping[str, Tensor], rules: Mapping[str, Any]) -> dict[str, Tensor]:
    """Apply each substitution to each name, in order. A rule of None drops what it matches."""
    result = dict(weights)
    for pattern, new in rules.items():
        if new is None:
            result = {name: value for name, value in result.items() if not re.search(pattern, name)}
        else:
            result = {re.sub(pattern, new, name): value for name, value in result.items()}
    return result
