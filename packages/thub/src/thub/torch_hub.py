"""``torch.hub`` under `tcore.compat`: thub, with GitHub as the default source."""

from __future__ import annotations

import builtins
import os
import re
from typing import Any
from urllib.parse import urlparse

import thub
from thub import download_url_to_file, get_dir, load_state_dict_from_url, set_dir
from thub._cache import home as _get_torch_home
from thub._checkpoints import HASH_IN_NAME
from thub._trust import Trust

__all__ = [
    "HASH_REGEX",
    "_get_torch_home",
    "download_url_to_file",
    "get_dir",
    "help",
    "list",
    "load",
    "load_state_dict_from_url",
    "set_dir",
    "urlparse",
]
HASH_REGEX: re.Pattern[str] = HASH_IN_NAME


def load(
    repo_or_dir: str | os.PathLike[str],
    model: str,
    *args: Any,
    source: str = "github",
    **kwargs: Any,
) -> Any:
    """`thub.load`, from GitHub unless `source` says otherwise."""
    return thub.load(repo_or_dir, model, *args, source=source, **kwargs)


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Trust = "check",
    verbose: bool = True,
) -> builtins.list[str]:
    """`thub.list`, for a repository on GitHub."""
    return thub.list(github, force_reload, skip_validation, trust_repo, verbose, source="github")


def help(
    github: str,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Trust = "check",
) -> str | None:
    """`thub.help`, for a repository on GitHub."""
    return thub.help(github, model, force_reload, skip_validation, trust_repo, source="github")


def __getattr__(name: str) -> Any:
    if name == "tqdm":  # libraries take their progress bar from here
        from tqdm import tqdm

        return tqdm
    raise AttributeError(f"module 'torch.hub' has no attribute {name!r}")
