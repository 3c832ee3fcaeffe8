"""The launcher, ``python -m tcore.distributed.run``: its command line, which is ``torchrun``'s."""

from __future__ import annotations

import argparse
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tcore
from tcore.distributed._supervisor import Job, supervise

_DEFAULT_PORT = 29500


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def get_args_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tcore.distributed.run",
        description="Start the ranks of a job on this host. If one fails, all are stopped.",
        allow_abbrev=False,
    )

    def option(name: str, *short: str, **details: Any) -> None:
        spellings = dict.fromkeys([f"--{name}", f"--{name.replace('-', '_')}"])
        parser.add_argument(*short, *spellings, **details)

    option("nproc-per-node", default="1", help="ranks on this host: a number, cpu, gpu or auto")
    option("nnodes", default="1", help="hosts in the job")
    option("node-rank", type=_count, help="this host's number; host 0 is at --master-addr")
    option("master-addr", help="the address at which every host reaches host 0")
    option(
        "master-port", type=_count, help=f"by default {_DEFAULT_PORT}, or a free one on one host"
    )
    option("max-restarts", type=_count, default=0, help="how often to start a failed job again")
    option("standalone", action="store_true", help="one host, and a free port")
    option("rdzv-endpoint", default="", help="HOST[:PORT], for --master-addr and --master-port")
    option("rdzv-id", default="none", help="a name that all hosts of one job share")
    option("rdzv-backend", choices=["static", "c10d"], default="static", help="both mean the same")
    option("compat", action="store_true", help="make `import torch` give tcore")
    option("module", "-m", action="store_true", help="run a module, as python -m does")
    option("no-python", action="store_true", help="run a program that is not a Python script")
    parser.add_argument("training_script")
    parser.add_argument("training_script_args", nargs=argparse.REMAINDER)
    return parser


def _ranks_per_host(text: str) -> int:
    if text == "auto":
        text = "gpu" if tcore.cuda.is_available() else "cpu"
    if text in ("cpu", "gpu"):
        count = len(os.sched_getaffinity(0)) if text == "cpu" else tcore.cuda.device_count()
    else:
        count = int(text) if text.isdecimal() else 0
    if not count:
        found = "this host has no GPU" if text == "gpu" else "give 1 or more, cpu, gpu or auto"
        raise ValueError(f"--nproc-per-node {text}: {found}")
    return count


def _hosts(text: str) -> int:
    least, _, most = text.partition(":")
    if not least.isdecimal() or not int(least) or most not in ("", least):
        raise ValueError(f"--nnodes {text}: give one number, 1 or more; a job cannot change size")
    return int(least)


def _address(options: argparse.Namespace, hosts: int) -> tuple[str, int]:
    endpoint = urlsplit(f"//{options.rdzv_endpoint}")
    host = endpoint.hostname or options.master_addr
    port = options.master_port if endpoint.port is None else endpoint.port
    if hosts > 1:
        if options.standalone or not host:
            raise ValueError(f"--nnodes {hosts} needs --master-addr, and cannot be --standalone")
        return host, int(port or _DEFAULT_PORT)
    if options.standalone:
        host = port = None
    if not port:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
    return host or "127.0.0.1", int(port)


def _command(options: argparse.Namespace) -> list[str]:
    program = [options.training_script, *options.training_script_args]
    if options.no_python:
        if options.module or options.compat:
            raise ValueError("--no-python goes with neither --module nor --compat")
        return program
    if not options.module and not Path(program[0]).exists():
        raise ValueError(f"cannot open {program[0]!r}: there is no such file")
    compat = ["-m", "tcore.compat"] * options.compat
    return [sys.executable, "-u", *compat, *["-m"] * options.module, *program]


def _job(options: argparse.Namespace) -> Job:
    hosts, host = _hosts(str(options.nnodes)), options.node_rank
    if host is None and hosts > 1 and not (host := os.environ.get("SLURM_NODEID")):
        raise ValueError(f"--nnodes {hosts} needs --node-rank, from 0 to {hosts - 1}")
    if (host := int(host or 0)) >= hosts:
        raise ValueError(f"--node-rank {host} is not below --nnodes {hosts}")
    ranks = _ranks_per_host(str(options.nproc_per_node))
    address = _address(options, hosts)
    return Job(
        _command(options), ranks, hosts, host, address, options.rdzv_id, options.max_restarts
    )


def run(args: argparse.Namespace) -> None:
    """Run a job with the options of `get_args_parser`. If it fails, exit with its status."""
    if status := supervise(_job(args)):
        sys.exit(status)


def main(args: Sequence[str] | None = None) -> None:
    parser = get_args_parser()
    try:
        run(parser.parse_args(args))
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
