"""A repository on Hugging Face: named files from one commit, through `huggingface_hub`.

That library asks the server before each use of its cache and checks no hash. So the commit and its
list of files are kept here, the cache is asked first, and each file is hashed once.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from thub import _archives, _cache, _download, _trust, _zoo
from thub._repos import Repo
from thub._trust import Trust

T = TypeVar("T")
_NAME = re.compile(r"((?:\w[\w.-]*/)?\w[\w.-]*)(?::([\w.+@/-]+))?", re.ASCII)


def _has_hash(path: Path, expected: str) -> bool:
    """Large files go by their SHA-256, and the rest by the SHA-1 that Git gives them."""
    if len(expected) == 64:
        return _cache.sha256_of(path) == expected
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == expected


class HuggingFace(Repo):
    def __init__(self, name: str, force_reload: bool, verbose: bool) -> None:
        if not (match := _NAME.fullmatch(name)) or ".." in name or "--" in name:
            hint = "; for a folder, pass source='local'" if os.path.isdir(name) else ""
            raise ValueError(f"thub: expected 'user/repo' or 'user/repo:ref', not {name!r}{hint}")
        self.name, self._id, self._ref = name, match[1], match[2] or "main"
        self._verbose, self._key = verbose, f"huggingface:{self._id}"
        # The library reads these variables only when it is imported.
        self._endpoint, self._cache_dir = os.getenv("HF_ENDPOINT"), os.getenv("HF_HUB_CACHE")
        self._notes = Path(_cache.get_dir(), "huggingface", self._id.replace("/", "--"))
        self._listing = self._notes / f"{quote(self._ref, safe='')}.json"
        note = {} if force_reload else _cache.read_note(self._listing)
        self._commit: str | None = note.get("commit")
        self._known_files: dict[str, str | None] | None = note.get("files")
        if force_reload:
            self._files()

    def find(self, *names: str) -> Path | None:
        if self._known_files is None:
            for name in names:
                if path := self._cached(name):
                    return path
        return next((self._fetch(name) for name in names if name in self._files()), None)

    def has_code(self) -> bool:
        return "hubconf.py" in self._files()

    def is_trusted(self, trust_repo: Trust) -> bool:
        return _trust.is_given(self._key, trust_repo)

    def code(self, trust_repo: Trust) -> Path:
        _trust.require(self._key, f"{self.name} on Hugging Face", trust_repo)
        return {name: self._fetch(name) for name in self._files()}["hubconf.py"].parent

    def _files(self) -> dict[str, str | None]:
        """Each file of the commit, with its hash if the server says."""
        if self._known_files is None:
            from huggingface_hub import HfApi

            api, revision = HfApi(self._endpoint), self._commit or self._ref
            info = self._online(
                lambda: api.model_info(self._id, revision=revision, files_metadata=True, timeout=30)
            )
            self._commit = info.sha
            self._known_files = {
                file.rfilename: file.lfs.sha256 if file.lfs else file.blob_id
                for file in info.siblings or []
                if _archives.is_inside(file.rfilename)
            }
            with contextlib.suppress(OSError):  # the cache may be read-only
                _cache.write_json(self._listing, {"commit": info.sha, "files": self._known_files})
        return self._known_files

    def _cached(self, name: str) -> Path | None:
        # Not `local_files_only`, with which the library may still fetch data for its telemetry.
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self._id, name, self._cache_dir, self._commit or self._ref)
        if not isinstance(found, str):
            return None
        path = Path(found)
        self._commit = self._commit or path.parents[name.count("/")].name
        return path if self._verify(name, path) else None

    def _fetch(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import disable_progress_bars

        if path := self._cached(name):
            return path
        options: dict[str, Any] = {"endpoint": self._endpoint, "cache_dir": self._cache_dir}
        options["revision"] = self._commit
        with contextlib.nullcontext() if self._verbose else disable_progress_bars():
            path = Path(self._online(lambda: hf_hub_download(self._id, name, **options)))
        if not self._verify(name, path):
            raise RuntimeError(f"thub: {name} of {self.name} came with the wrong hash; try again")
        return path

    def _verify(self, name: str, path: Path) -> bool:
        """Whether the file has its hash. If not, it is removed from the cache."""
        blob = path.parent / os.readlink(path) if path.is_symlink() else path
        expected = (self._known_files or {}).get(name) or blob.name  # blobs are named by hash
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", expected):
            return True
        status, note = path.stat(), self._notes / "verified" / expected
        stamp = {"size": status.st_size, "modified": status.st_mtime_ns}
        if _cache.read_note(note) == stamp:
            return True
        if not _has_hash(path, expected):
            for copy in path.resolve(), blob, path:
                copy.unlink(missing_ok=True)
            return False
        with contextlib.suppress(OSError):
            _cache.write_json(note, stamp)
        return True

    def _online(self, request: Callable[[], T]) -> T:
        """Try again after what may pass, and say plainly what will not."""
        from httpx2 import TransportError
        from huggingface_hub import errors

        pauses = iter(_download.PAUSES)
        while True:
            try:
                return request()
            except errors.OfflineModeIsEnabled:
                cause, pauses = "HF_HUB_OFFLINE forbids using the network", iter(())
            except errors.RevisionNotFoundError:
                raise ValueError(f"thub: {self._id} has no branch or tag {self._ref!r}") from None
            except errors.GatedRepoError:
                raise PermissionError(
                    f"thub: {self._id} is gated: accept its terms on its page, and `hf auth login`"
                ) from None
            except errors.HfHubHTTPError as error:
                if (status := error.response.status_code) in (401, 403, 404):
                    raise self._unknown(status) from error
                if status not in _download.TRANSIENT:
                    raise
                cause = f"the server answers with HTTP status {status}"
            except (TransportError, errors.LocalEntryNotFoundError) as error:
                cause = f"there is no network, or the server is down ({error.__cause__ or error})"
            if (pause := next(pauses, None)) is None:
                raise _download.DownloadError(f"thub: {self.name} is not all cached, and {cause}")
            time.sleep(pause)

    def _unknown(self, status: int) -> ValueError:
        known = ", ".join(entry.repo for entry in _zoo.search())
        return ValueError(
            f"thub: Hugging Face has no repo {self.name!r}, or keeps it private (HTTP {status})."
            " For a folder pass source='local', and for GitHub source='github'."
            f" Repos known to work: {known}"
        )
