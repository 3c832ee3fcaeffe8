"""Consent to run a repository's code, and the list of those that have been given it."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Literal, TypeAlias

from thub import _cache

Trust: TypeAlias = bool | Literal["check"] | None


class UntrustedRepoError(RuntimeError):
    """Going on would run code from a repository that the user has not said to trust."""


def check_argument(trust_repo: object) -> None:
    if not (trust_repo is None or isinstance(trust_repo, bool) or trust_repo == "check"):
        raise ValueError(f"trust_repo is True, False or 'check', not {trust_repo!r}")


def _list() -> Path:
    return Path(_cache.get_dir(), "trusted_list")


def _is_listed(key: str) -> bool:
    return _list().exists() and key in _list().read_text().split()


def is_given(key: str, trust_repo: Trust) -> bool:
    return trust_repo is True or (trust_repo is not False and _is_listed(key))


def require(key: str, name: str, trust_repo: Trust) -> None:
    """Return only with consent: given now, given earlier, or typed at a terminal."""
    if not is_given(key, trust_repo):
        question = f"{name} wants to run its own code here. Trust it, now and later? [y/N] "
        can_ask = trust_repo is not False and sys.stdin is not None and sys.stdin.isatty()
        if not (can_ask and input(question).strip().lower() in ("y", "yes")):
            raise UntrustedRepoError(
                f"{name} is not trusted, and its hubconf.py could run any code; read it, and then"
                " pass trust_repo=True"
            )
    if not _is_listed(key):
        with _cache.locked(_list()):
            known = _list().read_text() if _list().exists() else ""
            with _list().open("a") as file:
                file.write(f"{key}\n" if known[-1:] in ("", "\n") else f"\n{key}\n")
