"""`load`, `list` and `help`: a name in a repository is an architecture or an entry point."""

from __future__ import annotations

import builtins
import inspect
import os
import warnings
from collections.abc import Iterable
from typing import Any

from thub import _archives, _hubconf, _pretrained, _trust
from thub._github import GitHub
from thub._huggingface import HuggingFace
from thub._repos import Folder, Repo
from thub._trust import Trust
from thub.models._config import Config

RepoName = str | os.PathLike[str]


def _open(name: RepoName, source: str, reload: bool, skip_validation: bool, verbose: bool) -> Repo:
    if source == "huggingface":
        return HuggingFace(os.fspath(name), reload, verbose)
    if source == "github":
        return GitHub(os.fspath(name), reload, skip_validation, verbose)
    if source == "local":
        return Folder(name)
    raise ValueError(f"thub: source is 'huggingface', 'github' or 'local', not {source!r}")


def _config(repo: Repo) -> Config | None:
    return None if isinstance(repo, GitHub) else _pretrained.read_config(repo)


def _config_for(repo: Repo, model: str) -> Config | None:
    """The repository's config, if `model` names the architecture that it describes."""
    config = _config(repo) if model in _pretrained.ARCHITECTURES else None
    return config if model in _pretrained.names_for(config) else None


def _unknown(repo: Repo, model: str, entry_points: Iterable[str] = ()) -> RuntimeError:
    config = _config(repo)
    if names := [*_pretrained.names_for(config), *entry_points]:
        return RuntimeError(f"thub: {repo.name} has no model {model!r}; it has {', '.join(names)}")
    kind = config and (config.get("model_type") or config.get("architecture"))
    return RuntimeError(
        f"thub: {repo.name} has no model {model!r}: it has no entry point in a hubconf.py, and"
        f" {f'its config is for {kind!r}' if kind else 'no config.json that names a model'}."
        f" The architectures are {', '.join(_pretrained.ARCHITECTURES)}"
    )


def load(
    repo_or_dir: RepoName,
    model: str,
    *args: Any,
    source: str = "huggingface",
    trust_repo: Trust = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """The model named `model` from ``"user/repo"``, ``"user/repo:ref"`` or a folder.

    `source` is ``"huggingface"``, ``"github"`` or ``"local"``. An architecture of `thub.models` is
    built from the repository's config and weights, in evaluation mode, and runs none of its code;
    it takes `num_classes` (for a new head), `pretrained`, `dtype` and `device`. Any other name is
    a function of its ``hubconf.py``, which gets the other arguments; remote code runs only with
    `trust_repo=True`, which is remembered. What is cached is used until `force_reload`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "hubconf.py").write_text("from tnn import Linear as net")
    ...     thub.load(folder, "net", 3, 2, source="local")
    Linear(in_features=3, out_features=2, bias=True)
    """
    _trust.check_argument(trust_repo)
    repo = _open(repo_or_dir, source, force_reload, skip_validation, verbose)
    if (config := _config_for(repo, model)) is not None:
        known = [*inspect.signature(_pretrained.build).parameters][2:]
        if extra := [*map(repr, args), *(name for name in kwargs if name not in known)]:
            raise TypeError(f"thub: {model} takes the keywords {', '.join(known)}; not {extra[0]}")
        return _pretrained.build(repo, config, **kwargs)
    if not repo.has_code():
        raise _unknown(repo, model)
    with _hubconf.entry_points(repo.code(trust_repo), repo.name, force_reload) as entry_points:
        if model not in entry_points:
            raise _unknown(repo, model, entry_points)
        return entry_points[model](*args, **kwargs)


def list(
    repo_or_dir: RepoName,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Trust = "check",
    verbose: bool = True,
    *,
    source: str = "huggingface",
) -> builtins.list[str]:
    """The names that `load` takes for a repository. Listing entry points runs its code."""
    _trust.check_argument(trust_repo)
    repo = _open(repo_or_dir, source, force_reload, skip_validation, verbose)
    names = _pretrained.names_for(_config(repo))
    if not repo.has_code():
        return names
    if names and not repo.is_trusted(trust_repo):
        warnings.warn(
            f"{repo.name} also has a hubconf.py, which needs trust_repo=True", stacklevel=2
        )
        return names
    with _hubconf.entry_points(repo.code(trust_repo), repo.name, force_reload) as entry_points:
        return sorted({*names, *entry_points})


def help(
    repo_or_dir: RepoName,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Trust = "check",
    *,
    source: str = "huggingface",
) -> str | None:
    """The docstring of what `load` would build or call."""
    _trust.check_argument(trust_repo)
    repo = _open(repo_or_dir, source, force_reload, skip_validation, verbose=True)
    if _config_for(repo, model) is not None:
        return inspect.getdoc(_pretrained.ARCHITECTURES[model])
    if not repo.has_code():
        raise _unknown(repo, model)
    with _hubconf.entry_points(repo.code(trust_repo), repo.name, force_reload) as entry_points:
        if model not in entry_points:
            raise _unknown(repo, model, entry_points)
        return entry_points[model].__doc__


def download_file(
    repo_or_dir: RepoName,
    filename: str,
    *,
    source: str = "huggingface",
    force_reload: bool = False,
    verbose: bool = True,
) -> str:
    """The path of one file of a repository, such as ``tokenizer.json``, cached as weights are."""
    repo = _open(repo_or_dir, source, force_reload, False, verbose)
    if not _archives.is_inside(filename) or not (path := repo.find(filename)):
        raise FileNotFoundError(f"thub: {repo.name} has no file {filename!r}")
    return str(path)
