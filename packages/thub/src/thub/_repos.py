"""What the three sources have in common, and the simplest of them: a folder."""

from __future__ import annotations

import os
from pathlib import Path

from thub import _trust
from thub._trust import Trust


class Repo:
    """Named files, of which ``hubconf.py`` is code."""

    name: str

    def find(self, *names: str) -> Path | None:
        """One of these files, fetched if need be. The earlier names are preferred."""
        raise NotImplementedError

    def has_code(self) -> bool:
        raise NotImplementedError

    def is_trusted(self, trust_repo: Trust) -> bool:
        raise NotImplementedError

    def code(self, trust_repo: Trust) -> Path:
        """The folder with ``hubconf.py`` and all else. Raises unless its code may run."""
        raise NotImplementedError


class Folder(Repo):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name, self._path = os.fspath(path), Path(path).expanduser().absolute()
        if not self._path.is_dir():
            raise FileNotFoundError(f"thub: there is no folder {self.name}")

    def find(self, *names: str) -> Path | None:
        return next((self._path / name for name in names if (self._path / name).is_file()), None)

    def has_code(self) -> bool:
        return self.find("hubconf.py") is not None

    def is_trusted(self, trust_repo: Trust) -> bool:
        return trust_repo is not False

    def code(self, trust_repo: Trust) -> Path:
        if not self.is_trusted(trust_repo):
            raise _trust.UntrustedRepoError(f"trust_repo=False keeps {self.name} from running code")
        return self._path
