"""A rank's side of the rendezvous, which `_server` describes."""

from __future__ import annotations

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from tcore.distributed import _server
from tcore.distributed._errors import (
    DistNetworkError,
    DistStoreError,
    launcher_command,
    name_ranks,
)
from tcore.distributed._placement import Address, Placement

_FILE_MARK = "tcore-rendezvous-1"
_PATIENCE_SECONDS = 30.0


def _host_identity() -> str:
    """Equal for processes that can talk through shared memory and need no network."""
    parts: list[object] = [socket.gethostname()]
    with contextlib.suppress(OSError):
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        parts += [os.stat("/dev/shm").st_dev, os.readlink("/proc/self/ns/net")]
    return repr(parts)


def _listen(host: str, port: int) -> socket.socket:
    try:
        # IPv4 first: "localhost" often names ::1 too, where IPv6 is switched off.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        return socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise DistNetworkError(
            f"init_process_group: rank 0 cannot listen at {host}:{port}: {error}. The address must"
            " be one of rank 0's own, and the port must be free."
        ) from None


def _read_file(path: Path) -> list[str] | None:
    """The host, port and token in a rendezvous file, or None if rank 0 has yet to write them."""
    try:
        with path.open(errors="replace") as file:
            words = file.read(4096).split()
    except FileNotFoundError:
        return None
    if words and (words[0] != _FILE_MARK or len(words) != 4):
        raise DistStoreError(f"init_process_group: {path} holds other data; name a new file")
    return words[1:] or None


class Meeting:
    """Waits for every rank. Then `lifeline` is open, and `connect_mpi` may be called."""

    def __init__(self, placement: Placement, seconds: float) -> None:
        assert placement.meeting is not None
        self._placement, self._where, self._seconds = placement, placement.meeting, seconds
        self._token = os.environ.get("TORCHELASTIC_RUN_ID", "")
        self._start, self._warned = time.monotonic(), False
        self._server: subprocess.Popen[bytes] | None = None
        try:
            if placement.rank == 0:
                self._serve()
            self.lifeline = self._reach()
            try:
                self._wait_for_all()
            except BaseException as error:
                self.tell(event="failed", text=f"rank {placement.rank} gave up: {error!r}")
                self.lifeline.close()
                raise
        except BaseException:
            self._reap()
            raise
        finally:
            if self._server and isinstance(self._where, Path):
                self._where.unlink(missing_ok=True)

    def tell(self, **fields: object) -> None:
        with contextlib.suppress(OSError):
            self.lifeline.sendall(_server.encode(**fields))

    def hear(self, connection: socket.socket | None = None) -> dict[str, Any]:
        """The next notice. The end of the connection is one too."""
        connection, line = connection or self.lifeline, b""
        try:
            while not line.endswith(b"\n") and len(line) < 16 * _server.LINE_BYTES:
                ahead = connection.recv(_server.LINE_BYTES, socket.MSG_PEEK)
                if not ahead:
                    break
                line += connection.recv(ahead.find(b"\n") + 1 or len(ahead))
            return {"event": "closed", **json.loads(line)}
        except (OSError, ValueError, TypeError) as error:
            return {"event": "silent" if _is_own_timeout(error) else "closed"}

    def connect_mpi(self) -> int:
        """Open the connection that MPI starts over, and give up its descriptor."""
        with self._connect("mpi") as connection:
            if (notice := self.hear(connection))["event"] != "ready":
                raise self._broken(notice)
            connection.settimeout(None)
            return connection.detach()

    def _serve(self) -> None:
        if isinstance(path := self._where, Path):
            _read_file(path)
            try:
                listener = _listen(os.environ.get("MASTER_ADDR") or socket.gethostname(), 0)
            except DistNetworkError:
                listener = _listen("localhost", 0)
            self._token = os.urandom(16).hex()
            draft = path.with_name(f"{path.name}.{self._token[:8]}")
            host, port = listener.getsockname()[:2]
            draft.write_text(f"{_FILE_MARK} {host} {port} {self._token}\n")
            draft.replace(path)
        else:
            listener = _listen(*path)
        with listener:
            # A process, so that it answers whatever rank 0 is doing, and reports rank 0's death.
            self._server = subprocess.Popen(
                [sys.executable, "-I", "-S", _server.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
            size, descriptor = self._placement.size, listener.fileno()
            assert self._server.stdin is not None
            with self._server.stdin as pipe:
                pipe.write(_server.encode(size=size, token=self._token, listener=descriptor))

    def _reap(self) -> None:
        if self._server is not None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._server.wait(1)
            self._server.kill()
            self._server.wait()

    def _connect(self, role: str) -> socket.socket:
        connection = socket.create_connection(self._address, min(self._seconds, _PATIENCE_SECONDS))
        if connection.getsockname() == connection.getpeername():  # the kernel chose that very port
            connection.close()
            raise ConnectionRefusedError("nobody is listening")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _server.keep_alive(connection)
        who = {"rank": self._placement.rank, "size": self._placement.size, "host": _host_identity()}
        hello = _server.encode(version=_server.VERSION, token=self._token, role=role, **who)
        connection.sendall(hello)
        return connection

    def _reach(self) -> socket.socket:
        while True:
            try:
                if not isinstance(self._where, Path):
                    self._address: Address = self._where
                elif found := _read_file(self._where):
                    self._address, self._token = (found[0], int(found[1])), found[2]
                else:
                    raise FileNotFoundError("the file has not been written")
                return self._connect("lifeline")
            except OSError as error:
                self._be_patient(f"rank 0 ({error})", DistNetworkError)
            time.sleep(0.05)

    def _wait_for_all(self) -> None:
        missing = set(range(self._placement.size))
        self.lifeline.settimeout(min(self._seconds, 1))
        while missing:
            notice = self.hear()
            if notice["event"] == "joined":
                missing -= set(notice["ranks"])
            elif notice["event"] == "silent":
                self._be_patient(name_ranks(missing), DistStoreError)
            else:
                raise self._broken(notice)
        self.lifeline.settimeout(None)

    def _be_patient(self, whom: str, error: type[Exception]) -> None:
        waited, size = time.monotonic() - self._start, self._placement.size
        text = (
            f"init_process_group: rank {self._placement.rank} has waited {waited:.0f} s at"
            f" {self._place()} for {whom}. To start all {size} ranks on one host, run:"
            f" {launcher_command(size)}"
        )
        if waited >= self._seconds:
            raise error(text) from None
        if waited >= _PATIENCE_SECONDS and not self._warned:
            self._warned = True
            print(text, file=sys.stderr, flush=True)

    def _broken(self, notice: dict[str, Any]) -> Exception:
        if notice["event"] != "failed":
            return DistNetworkError(
                f"init_process_group: what listens at {self._place()} closed the connection:"
                " rank 0 has died, or another program has that port"
            )
        command = launcher_command(self._placement.size)
        return DistStoreError(f"init_process_group: {notice['text']}. This would work: {command}")

    def _place(self) -> str:
        return str(self._where) if isinstance(self._where, Path) else "{}:{}".format(*self._where)


def _is_own_timeout(error: Exception) -> bool:
    """A socket's timeout has no error number. The kernel's, for a lost host, has one."""
    return isinstance(error, TimeoutError) and error.errno is None
