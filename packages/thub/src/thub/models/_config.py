"""Reading a repository's config: what would change the arithmetic is either obeyed or refused."""

from __future__ import annotations

from collections.abc import Collection
from importlib import resources
from typing import Any

MAX_LAYERS, MAX_SIZE = 1000, 2**24


class Config(dict[str, Any]):
    def __init__(self, values: dict[str, Any], origin: str) -> None:
        super().__init__({key: value for key, value in values.items() if value is not None})
        self.origin = origin

    def __missing__(self, key: str) -> Any:
        raise ValueError(f"thub: the config of {self.origin} lacks {key!r}")

    def section(self, key: str) -> Config:
        if not isinstance(self[key], dict):
            raise self.invalid(key, "a JSON object")
        return Config(self[key], self.origin)

    def invalid(self, key: str, expected: str) -> ValueError:
        return ValueError(
            f"thub: the config of {self.origin} has {key}={self[key]!r}, which must be {expected}"
        )

    def choice(self, key: str, supported: Collection[Any], default: Any) -> Any:
        if (value := self.get(key, default)) not in list(supported):
            raise NotImplementedError(
                f"thub: the config of {self.origin} has {key}={value!r}, and only"
                f" {' or '.join(map(repr, supported))} is supported"
            )
        return value

    def require(self, **only: Any) -> None:
        """Each of these keys must be absent, or have the one value that is implemented."""
        for key, value in only.items():
            self.choice(key, [value], value)

    def size(self, key: str, default: int, limit: int = MAX_SIZE) -> int:
        if type(value := self.get(key, default)) is not int or not 0 < value <= limit:
            raise self.invalid(key, f"an integer from 1 to {limit}")
        return value

    def sizes(self, key: str, default: list[int], limit: int = MAX_SIZE) -> list[int]:
        values = self.get(key, default)
        is_short = isinstance(values, list) and 0 < len(values) <= 16
        if not is_short or not all(type(n) is int and 0 < n <= limit for n in values):
            raise self.invalid(key, f"a list of up to 16 integers from 1 to {limit}")
        return list(values)

    def fraction(self, key: str, default: float) -> float:
        if type(value := self.get(key, default)) not in (int, float) or not 0 <= value <= 1:
            raise self.invalid(key, "a number from 0 to 1")
        return float(value)

    def architecture(self, supported: Collection[str]) -> str:
        """The class that the transformers library would build. The first is assumed if none is."""
        stated = Config({"architectures": (self.get("architectures") or [None])[0]}, self.origin)
        return str(stated.choice("architectures", supported, next(iter(supported))))

    def class_count(self) -> int:
        return len(self.section("id2label")) if "id2label" in self else self.size("num_labels", 2)

    def labels(self) -> list[str] | None:
        if "id2label" in self:
            names = self.section("id2label")
            return [str(names[str(index)]) for index in range(len(names))]
        timm = self.get("pretrained_cfg", {})
        if names := self.get("label_names") or timm.get("label_names"):
            return [str(name) for name in names]
        if self.get("num_classes") == 1000 and "in1k" in str(timm.get("tag")):
            lines = resources.files("thub.models").joinpath("imagenet.txt").read_text().splitlines()
            return [line for line in lines if not line.startswith("#")]
        return None
