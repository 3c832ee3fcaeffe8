"""The rendezvous: a program that rank 0 starts. It needs only the standard library.

Each rank opens two connections. Its *lifeline* carries lines of JSON: it announces the rank, and
then tells it of ranks that leave or fail. The other is handed to MPI, which speaks its start-up
protocol on it: PMI-1, lines of ``key=value`` words. No tensor passes through here.
"""

import asyncio
import contextlib
import hmac
import itertools
import json
import os
import socket
import sys
from typing import Any

VERSION = 1
LINE_BYTES = 1 << 16
_HELLO_SECONDS = 30
_STORE_BYTES_PER_RANK = 1 << 20
_FIXED_REPLIES = {
    "init": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
    "get_maxes": "maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024",
    "get_appnum": "appnum rc=0 appnum=0",
    "finalize": "finalize_ack rc=0",
}


def encode(**fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def keep_alive(connection: Any) -> None:
    """Have the kernel close a connection whose other host is silent for half a minute."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in ("TCP_KEEPIDLE", 10), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 4):
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def process_mapping(hosts: list[str]) -> str:
    """Which ranks share a host, as blocks of (first host, hosts, ranks on each)."""
    numbers = {host: number for number, host in enumerate(dict.fromkeys(hosts))}
    blocks: list[list[int]] = []
    for host, ranks in itertools.groupby(hosts):
        count = len(list(ranks))
        if blocks and blocks[-1][2] == count and sum(blocks[-1][:2]) == numbers[host]:
            blocks[-1][1] += 1
        else:
            blocks.append([numbers[host], 1, count])
    return f"(vector,{','.join('({},{},{})'.format(*block) for block in blocks)})"


class Rendezvous:
    def __init__(self, size: int, token: str) -> None:
        self._size, self._token = size, token
        self._name = f"tcore_{os.urandom(8).hex()}"  # MPI names its shared memory after this
        self._hosts: dict[int, str] = {}
        self._lifelines: dict[int, asyncio.StreamWriter] = {}
        self._starters: dict[int, asyncio.StreamWriter] = {}
        self._store: dict[str, str] = {}
        self._room = size * _STORE_BYTES_PER_RANK
        self._at_barrier: set[int] = set()
        self._failure: str | None = None
        self._over = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        self._server = await asyncio.start_server(
            self._greet, sock=listener, limit=LINE_BYTES, backlog=socket.SOMAXCONN
        )
        await asyncio.sleep(0)
        asyncio.get_running_loop().call_later(_HELLO_SECONDS, self._end_if_deserted)
        await self._over.wait()

    def _end_if_deserted(self) -> None:
        if not self._lifelines or 0 not in self._hosts:
            self._over.set()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Serve one connection. One that is not a rank of this job changes nothing."""
        strangers = OSError, ValueError, KeyError, TypeError, RecursionError
        with contextlib.closing(writer), contextlib.suppress(*strangers):
            hello = json.loads(await asyncio.wait_for(reader.readline(), _HELLO_SECONDS))
            if refusal := self._refusal(hello):
                writer.write(encode(event="failed", text=refusal))
            elif hello["role"] == "mpi":
                await self._start_mpi(hello["rank"], reader, writer)
            else:
                await self._follow(hello["rank"], str(hello["host"]), reader, writer)

    def _refusal(self, hello: dict[str, Any]) -> str | None:
        rank, size = hello["rank"], hello["size"]
        if hello["version"] != VERSION:
            return "rank 0 runs another version of tcore"
        if not hmac.compare_digest(str(hello["token"]).encode(), self._token.encode()):
            return "another job, with another --rdzv-id, is meeting at this address"
        if type(rank) is not int or type(size) is not int or not 0 <= rank < size:
            return "the rank is not within the world size"
        if size != self._size:
            self._fail(f"rank {rank} has a world size of {size}, and rank 0 of {self._size}")
        if self._failure:
            return self._failure
        if rank in (self._starters if hello["role"] == "mpi" else self._hosts):
            return f"another process has already joined as rank {rank}"
        return None

    def _announce(self, **fields: object) -> None:
        for lifeline in self._lifelines.values():
            lifeline.write(encode(**fields))

    def _fail(self, text: str) -> None:
        if self._failure is None:
            self._failure = text
            self._announce(event="failed", text=text)

    async def _follow(
        self, rank: int, host: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        keep_alive(writer.get_extra_info("socket"))
        writer.write(encode(event="joined", ranks=list(self._hosts)))
        self._hosts[rank], self._lifelines[rank] = host, writer
        self._announce(event="joined", ranks=[rank])
        if len(self._hosts) == self._size:
            hosts = [self._hosts[member] for member in range(self._size)]
            self._store["PMI_process_mapping"] = process_mapping(hosts)
        needed = True  # whether the others depend on this rank
        try:
            async for line in reader:
                match json.loads(line):
                    case {"event": "needed", "value": bool(value)}:
                        needed = value
                    case {"event": "leaving"}:
                        needed = False
                        self._announce(event="left", rank=rank)
                    case {"event": "failed", "text": str(text)}:
                        self._fail(text)
        finally:
            del self._lifelines[rank]
            if needed:
                self._fail(f"rank {rank} was killed, crashed, or lost its connection")
            self._announce(event="left", rank=rank)
            if not self._lifelines or (rank == 0 and self._server.is_serving()):
                self._over.set()

    async def _start_mpi(
        self, rank: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._starters[rank] = writer
        if len(self._starters) == self._size:
            self._server.close()  # the port is free again, and nobody else can join
        writer.write(encode(event="ready"))
        async for line in reader:
            words = dict(word.partition("=")[::2] for word in line.decode().split())
            if reply := self._answer(rank, words):
                writer.write(f"cmd={reply}\n".encode())
                await writer.drain()

    def _answer(self, rank: int, words: dict[str, str]) -> str | None:
        match command := words["cmd"]:
            case "get_my_kvsname":
                return f"my_kvsname rc=0 kvsname={self._name}"
            case "get_universe_size":
                return f"universe_size rc=0 size={self._size}"
            case "put":
                self._room -= len(words["key"]) + len(words["value"]) + 1
                if self._room < 0:
                    return "put_result rc=1 msg=full"
                self._store[words["key"]] = words["value"]
                return "put_result rc=0"
            case "get":
                value = self._store.get(words["key"])
                return "get_result " + ("rc=1" if value is None else f"rc=0 value={value}")
            case "barrier_in":
                self._at_barrier.add(rank)
                if len(self._at_barrier) == self._size:
                    self._at_barrier.clear()
                    for starter in self._starters.values():
                        starter.write(b"cmd=barrier_out rc=0\n")
            case "abort":
                self._fail(f"MPI aborted on rank {rank}")
            case _ if command in _FIXED_REPLIES:
                return _FIXED_REPLIES[command]
            case _:
                self._fail(f"MPI on rank {rank} sent the unknown start-up command {command!r}")
        return None


if __name__ == "__main__":
    settings = json.load(sys.stdin)
    rendezvous = Rendezvous(settings["size"], settings["token"])
    asyncio.run(rendezvous.serve(socket.socket(fileno=settings["listener"])))
