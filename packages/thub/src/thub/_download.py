"""Fetching a URL into a file: with progress, retries, resumption and a check of its hash."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from thub import _cache

PAUSES = (0.25, 0.5, 1.0, 2.0)  # seconds before each retry that follows no progress
TRANSIENT = frozenset({408, 425, 429, 500, 502, 503, 504})
_TIMEOUT = 30
_LONGEST_PAUSE = 60


class DownloadError(URLError, ConnectionError):
    """The network or the server failed, and trying again did not help."""

    def __str__(self) -> str:
        return str(self.reason)


def shown(url: str) -> str:
    """Without the query and the password, which may be secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class _Transfer:
    """A partial file, and a note beside it that says which version of which URL it is part of."""

    def __init__(self, url: str, target: Path, progress: bool) -> None:
        self.url, self.progress = url, progress
        self.part, self._note = _cache.beside(target, "part"), _cache.beside(target, "resume")
        note = _cache.read_note(self._note)
        is_same = note.get("url") == _cache.digest(url)
        self.version: str | None = note.get("version") if is_same else None
        self.total: int | None = note.get("total") if is_same else None
        if not self.version:
            self.discard()

    @property
    def size(self) -> int:
        return self.part.stat().st_size if self.part.exists() else 0

    def discard(self) -> None:
        self.part.unlink(missing_ok=True)
        self._note.unlink(missing_ok=True)

    def _open(self) -> Any:
        from urllib.request import Request, urlopen  # slow to import

        headers = {"User-Agent": "thub"}
        if self.size and self.total and self.size < self.total:
            headers["Range"] = f"bytes={self.size}-"
            headers |= {"If-Range": self.version} if self.version else {}
        return urlopen(Request(self.url, headers=headers), timeout=_TIMEOUT)

    def _begin(self, response: Any) -> int:
        """The offset at which the response's body belongs."""
        tag = response.headers.get("ETag", "W/")  # a weak tag does not vouch for the bytes
        version = response.headers.get("Last-Modified") if tag.startswith("W/") else tag
        if response.status == 206:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            fits = span and (int(span[1]), int(span[2])) == (self.size, self.total)
            if not fits or version not in (None, self.version):
                self.discard()
                raise ConnectionError("the server sent a part of another file")
            return self.size
        self.discard()
        length = response.headers.get("Content-Length", "")
        self.version, self.total = version, int(length) if length.isdecimal() else None
        note = {"url": _cache.digest(self.url), "version": version, "total": self.total}
        _cache.write_json(self._note, note)
        return 0

    def attempt(self) -> None:
        from tqdm import tqdm

        with self._open() as response:
            done = self._begin(response)
            style: dict[str, Any] = {"unit": "B", "unit_scale": True, "disable": not self.progress}
            with self.part.open("ab") as file, tqdm(total=self.total, initial=done, **style) as bar:
                while chunk := response.read1(2**20):
                    file.write(chunk)
                    bar.update(len(chunk))
                file.flush()
                os.fsync(file.fileno())
        if self.total is not None and self.size != self.total:
            raise ConnectionError(f"the connection closed after {self.size} of {self.total} bytes")

    def run(self) -> None:
        from http.client import HTTPException
        from ssl import SSLCertVerificationError, SSLError

        failures = furthest = 0
        while True:
            asked = 0
            try:
                return self.attempt()
            except HTTPError as error:
                error.close()
                if error.code == 416 and self.size:
                    self.discard()
                elif error.code not in TRANSIENT:
                    error.msg = f"{error.msg}: {shown(self.url)}"
                    raise
                wait, cause = error.headers.get("Retry-After", ""), str(error)
                asked = min(int(wait), _LONGEST_PAUSE) if wait.isdecimal() else 0
            except URLError as error:
                if isinstance(error.reason, (str, FileNotFoundError, SSLCertVerificationError)):
                    raise DownloadError(f"cannot fetch {shown(self.url)}: {error.reason}") from None
                cause = f"there is no network, or the server is down ({error.reason})"
            except (ConnectionError, TimeoutError, HTTPException, SSLError) as error:
                cause = str(error) or repr(error)
            if self.size > furthest:
                failures, furthest = 0, self.size
            if failures == len(PAUSES):
                raise DownloadError(f"cannot download {shown(self.url)}: {cause}")
            time.sleep(max(PAUSES[failures], asked))
            failures += 1


def check_hash(path: Path, prefix: str | None, url: str) -> None:
    if prefix and not (found := _cache.sha256_of(path)).startswith(prefix.lower()):
        raise RuntimeError(
            f"{shown(url)} has the wrong hash: its SHA-256 is {found}, not {prefix}..."
        )


def download(url: str, target: Path, progress: bool, validate: Callable[[Path], object]) -> None:
    """`target` appears only once it is whole and `validate` has passed it. Hold its lock."""
    transfer = _Transfer(url, target, progress)
    if progress:
        print(f"Downloading {shown(url)} to {target}", file=sys.stderr)
    try:
        transfer.run()
    except BaseException:
        if not transfer.version:  # nothing could tell later whether the file has changed
            transfer.discard()
        raise
    try:
        validate(transfer.part)
        transfer.part.replace(target)
    finally:
        transfer.discard()


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Download `url` to `dst`, which is replaced only by a whole file.

    `hash_prefix` is how the file's SHA-256 must start, in hexadecimal. A download that broke off
    goes on where it stopped, if the server allows.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = (source := pathlib.Path(folder, "a")).write_text("abc")
    ...     thub.download_url_to_file(source.as_uri(), f"{folder}/b", "ba7816bf", progress=False)
    ...     pathlib.Path(folder, "b").read_text()
    'abc'
    """
    target = Path(dst).expanduser()
    with _cache.locked(target):
        download(url, target, progress, lambda part: check_hash(part, hash_prefix, url))
