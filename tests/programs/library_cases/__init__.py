"""Programs that use libraries as their guides show, and run on PyTorch as they do on tcore.

A case is a public function without arguments, or an entry of its module's `FAMILIES`. It returns
what is to be compared, and may write to the current folder.
"""

import contextlib
import importlib
import inspect
import random
import sys
import tempfile

import numpy as np
import torch

GROUPS = [
    "architectures",
    "embeddings",
    "generation",
    "lightning_runs",
    "metrics",
    "pretrained",
    "tensor_tools",
    "training",
    "vision",
]

if "tcore" not in sys.modules:
    # torchvision is built for another release, and describes these ops though it cannot load them.
    for op in ("nms", "qnms"):
        torch.library.define(f"torchvision::{op}", "(Tensor a, Tensor b, float c) -> Tensor")


def cases_of(group):
    module = importlib.import_module(f"{__name__}.{group}")
    functions = {
        name: function
        for name, function in vars(module).items()
        if inspect.isfunction(function) and function.__module__ == module.__name__
        if not name.startswith("_")
    }
    return functions | getattr(module, "FAMILIES", {})


def run(case):
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return case()
