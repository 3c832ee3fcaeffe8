"""A case's result as a few JSON values, and the comparison of two of those."""

import math
from collections.abc import Mapping

import numpy as np
import torch

SAMPLES = 8
# Of a tensor's largest magnitude. Both sides compute in float32, and add in different orders.
TOLERANCE = 1e-3


def digest(value):
    """A tensor becomes its dtype and shape, its norms, and a few of its elements."""
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(value.copy())
    if isinstance(value, torch.Tensor):
        flat = value.detach().double().numpy().ravel()
        kind = f"{value.dtype}{list(value.shape)}"
        places = np.linspace(0, flat.size - 1, min(SAMPLES, flat.size)).astype(int)
        if not value.is_floating_point():
            return [kind, int(flat @ (np.arange(flat.size) % 97 + 1)), *map(int, flat[places])]
        sizes = np.abs(flat[np.isfinite(flat)])
        norms = [sizes.max(), sizes.mean()] if sizes.size else []
        return [kind, *map(digest, [*norms, *flat[places]])]
    if isinstance(value, Mapping):
        return {str(key): digest(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [digest(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if math.isfinite(value) else str(value)
    return value.item() if isinstance(value, np.generic) else value


def differences(got, wanted, where="result", scale=None):
    """Floats may differ by a share of the largest in their list. All else must be equal."""
    if isinstance(got, float) and isinstance(wanted, float):
        if abs(got - wanted) > TOLERANCE * (scale or abs(wanted)) + 1e-6:
            yield f"{where} is {got}, and {wanted} in PyTorch"
    elif isinstance(got, dict) and isinstance(wanted, dict) and got.keys() == wanted.keys():
        for key in wanted:
            yield from differences(got[key], wanted[key], f"{where}.{key}")
    elif isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
        scale = max((abs(x) for x in wanted if isinstance(x, float)), default=None)
        for index, pair in enumerate(zip(got, wanted, strict=True)):
            yield from differences(*pair, f"{where}[{index}]", scale)
    elif got != wanted:
        yield f"{where} is {got!r}, and {wanted!r} in PyTorch"
