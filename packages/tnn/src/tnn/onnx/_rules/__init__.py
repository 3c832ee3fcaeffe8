"""How each op is written in ONNX. A composite that has no rule is exported as its parts."""

from tnn.onnx._rules import (  # noqa: F401
    activations,
    arranging,
    creation,
    indexing,
    losses,
    normalization,
    numbers,
    pointwise,
    products,
    recurrent,
    reductions,
    resampling,
    views,
    windows,
)
from tnn.onnx._rules.table import find as find
from tnn.onnx._rules.table import has_rule as has_rule
