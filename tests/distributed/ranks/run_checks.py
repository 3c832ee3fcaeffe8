"""Run every ``check_`` function of a module on this rank, and name each that passes."""

import importlib
import os
import sys
from datetime import timedelta

import tcore.distributed as dist

module = importlib.import_module(sys.argv[1])
dist.init_process_group(getattr(module, "BACKEND", "gloo"), timeout=timedelta(seconds=120))
for name, check in list(vars(module).items()):
    if name.startswith("check_"):
        check()
        dist.barrier()
        os.write(1, f"passed {name}\n".encode())
dist.destroy_process_group()
