"""NVIDIA GPUs for tcore: PyTorch's `torch.cuda`, which is also `tcore.cuda`."""

# ruff: noqa: F403
# mypy: implicit-reexport

from tcuda.devices import *
from tcuda.libraries import *

__version__ = "1!0.1.0"
cuda_version = "13.0"


class OutOfMemoryError(RuntimeError):
    """A GPU has no room for an allocation."""


def manual_seed_all(seed: int) -> None:
    import tcore

    for index in range(device_count()):
        tcore.random.default_generator_of(index).manual_seed(seed)
