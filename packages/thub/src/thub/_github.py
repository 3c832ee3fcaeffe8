"""A repository on GitHub: the archive of one branch or tag, unpacked into the cache."""

from __future__ import annotations

import functools
import os
import re
import sys
import tempfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote

from thub import _archives, _cache, _download, _trust
from thub._repos import Repo
from thub._trust import Trust

# An owner's name has no underscore, so no two owners share a folder or a consent.
_NAME = re.compile(r"([A-Za-z0-9][A-Za-z0-9-]*)/([\w.-]+)(?::([\w.+@/-]+))?", re.ASCII)


class GitHub(Repo):
    def __init__(self, name: str, force_reload: bool, skip_validation: bool, verbose: bool) -> None:
        if not (match := _NAME.fullmatch(name)) or ".." in name:
            raise ValueError(f"thub: expected 'owner/repo' or 'owner/repo:ref', not {name!r}")
        self.name, (self._owner, self._repo, self._ref) = name, match.groups()
        self._key = f"{self._owner}_{self._repo}"
        self._reloads, self._any_commit, self._verbose = force_reload, skip_validation, verbose

    def find(self, *names: str) -> Path | None:
        return next((path for name in names if (path := self._folder / name).is_file()), None)

    def has_code(self) -> bool:
        return True  # not worth a download before there is consent

    def is_trusted(self, trust_repo: Trust) -> bool:
        return _trust.is_given(self._key, trust_repo)

    def code(self, trust_repo: Trust) -> Path:
        _trust.require(self._key, f"{self.name} on GitHub", trust_repo)
        return self._folder

    @functools.cached_property
    def _folder(self) -> Path:
        refs = [self._ref] if self._ref else ["main", "master"]
        folders = {r: Path(_cache.get_dir(), f"{self._key}_{r.replace('/', '_')}") for r in refs}
        for folder in folders.values():
            if folder.is_dir() and not self._reloads:
                if self._verbose:
                    print(f"Using the copy of {self.name} in {folder}", file=sys.stderr)
                return folder
        # GitHub serves any fork's commits under the parent's name, but not its branches or tags.
        kinds = [""] if self._any_commit else ["refs/heads/", "refs/tags/"][: 2 if self._ref else 1]
        base = os.environ.get("THUB_GITHUB_URL", "https://github.com").rstrip("/")
        for ref, folder in folders.items():
            for kind in kinds:
                url = f"{base}/{self._owner}/{self._repo}/archive/{kind}{quote(ref)}.zip"
                try:
                    return self._install(url, folder)
                except HTTPError as error:
                    if error.code != 404:
                        raise
        raise ValueError(
            f"thub: {base} has no public repository {self._owner}/{self._repo} with the branch or"
            f" tag {' or '.join(refs)}. A commit could be any fork's, so needs skip_validation=True"
        )

    def _install(self, url: str, folder: Path) -> Path:
        with _cache.locked(folder):
            if folder.is_dir() and not self._reloads:  # another process was quicker
                return folder
            archive = folder.with_name(f"{folder.name}.zip")
            with tempfile.TemporaryDirectory(prefix=".unpacking", dir=folder.parent) as scratch:
                new, origin = Path(scratch, "new"), _download.shown(url)
                _download.download(
                    url, archive, self._verbose, lambda part: _archives.unpack(part, new, origin)
                )
                archive.unlink()
                tops = list(new.glob("*"))
                if len(tops) != 1 or not tops[0].is_dir():
                    raise RuntimeError(f"thub: {origin} does not hold a single folder")
                if folder.exists():
                    folder.rename(Path(scratch, "old"))
                tops[0].rename(folder)
        return folder
