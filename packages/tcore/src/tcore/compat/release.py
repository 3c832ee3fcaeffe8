"""The PyTorch release whose API the packages follow, as ``torch.__version__`` reports it."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable


def _numbers(version: object) -> tuple[int, ...] | None:
    """Read the release numbers of a string, a tuple or a `packaging` version."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    if (match := re.match(r"\d+(\.\d+)*", text)) is None:
        return None
    numbers = [int(part) for part in match[0].split(".")]
    numbers += [0] * (4 - len(numbers))
    before_release = re.match(r"[-_.]?(a|b|rc|dev)", text[match.end() :])
    return (*numbers, -1 if before_release else 0)


def _comparison(compare: Callable[..., bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        theirs = _numbers(other)
        return compare(str(self), other) if theirs is None else compare(_numbers(self), theirs)

    return method


class Release(str):
    """A string that compares as a version: as text, "2.13" would come before "2.2".

    >>> VERSION > "2.2", VERSION >= (2, 13), VERSION == "2.13"
    (True, True, True)
    """

    __slots__ = ()
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = str.__hash__


VERSION = Release("2.13.0")
