"""Graphs of models: PyTorch's `torch.jit`."""

from tnn.jit._modules import ScriptFunction as ScriptFunction
from tnn.jit._modules import ScriptModule as ScriptModule
from tnn.jit._recorder import TracerWarning as TracerWarning
from tnn.jit._trace import is_tracing as is_tracing
from tnn.jit._trace import trace as trace
from tnn.jit._trace import trace_module as trace_module
