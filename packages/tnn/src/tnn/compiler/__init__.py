"""`compile`, which fuses the pointwise ops of a function as it runs, and its controls."""

from tnn.compiler._compile import compile, disable, list_backends
from tnn.compiler._markers import (
    allow_in_graph,
    assume_constant_result,
    cudagraph_mark_step_begin,
    is_compiling,
    is_dynamo_compiling,
    is_exporting,
)
from tnn.compiler._optimized_module import OptimizedModule
from tnn.compiler._regions import reset, set_stance

__all__ = [
    "OptimizedModule",
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "cudagraph_mark_step_begin",
    "disable",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "list_backends",
    "reset",
    "set_stance",
]
