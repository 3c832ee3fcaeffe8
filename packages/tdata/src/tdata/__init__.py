"""Datasets, samplers and a data loader, with the API of `torch.utils.data`."""

# mypy: implicit-reexport
# ruff: noqa: F401

import importlib as _importlib
import typing as _typing

__version__ = "1!0.1.0"

# Loaded on first use, because `tcore.compat` imports this package into every program.
_MODULES = {
    "_utils.collate": ["default_collate", "default_convert"],
    "_utils.worker": ["get_worker_info"],
    "dataloader": ["DataLoader"],
    "dataset": [
        "ChainDataset",
        "ConcatDataset",
        "Dataset",
        "IterableDataset",
        "StackDataset",
        "Subset",
        "TensorDataset",
        "random_split",
    ],
    "distributed": ["DistributedSampler"],
    "idx": ["IdxDataset", "read_idx"],
    "image_folder": ["ImageFolder"],
    "multiprocessing": [],
    "sampler": [
        "BatchSampler",
        "RandomSampler",
        "Sampler",
        "SequentialSampler",
        "SubsetRandomSampler",
        "WeightedRandomSampler",
    ],
    "shared_list": ["SharedList"],
}

if _typing.TYPE_CHECKING:
    from tdata import multiprocessing
    from tdata._utils.collate import default_collate, default_convert
    from tdata._utils.worker import get_worker_info
    from tdata.dataloader import DataLoader
    from tdata.dataset import (
        ChainDataset,
        ConcatDataset,
        Dataset,
        IterableDataset,
        StackDataset,
        Subset,
        TensorDataset,
        random_split,
    )
    from tdata.distributed import DistributedSampler
    from tdata.idx import IdxDataset, read_idx
    from tdata.image_folder import ImageFolder
    from tdata.sampler import (
        BatchSampler,
        RandomSampler,
        Sampler,
        SequentialSampler,
        SubsetRandomSampler,
        WeightedRandomSampler,
    )
    from tdata.shared_list import SharedList
else:
    _HOMES = {name: module for module, names in _MODULES.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name == "_utils":
            _importlib.import_module("tdata._utils.fetch")
            return globals()[name]
        if name in _MODULES:
            return _importlib.import_module(f"tdata.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'tdata' has no attribute {name!r}")
        found = globals()[name] = getattr(_importlib.import_module(f"tdata.{_HOMES[name]}"), name)
        return found

    def __dir__():
        return sorted({*globals(), *__all__})
