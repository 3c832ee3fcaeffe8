"""Graphs of models: PyTorch's `torch.jit`."""

from typing import Final as Final

from tnn.jit import _script
from tnn.jit import annotations as annotations
from tnn.jit._checking import TracingCheckError as TracingCheckError
from tnn.jit._freezing import freeze as freeze
from tnn.jit._freezing import optimize_for_inference as optimize_for_inference
from tnn.jit._loading import load as load
from tnn.jit._modules import ScriptFunction as ScriptFunction
from tnn.jit._modules import ScriptModule as ScriptModule
from tnn.jit._recorder import TracerWarning as TracerWarning
from tnn.jit._saving import save as save
from tnn.jit._script import Attribute as Attribute
from tnn.jit._script import RecursiveScriptModule as RecursiveScriptModule
from tnn.jit._script import annotate as annotate
from tnn.jit._script import ignore as ignore
from tnn.jit._script import is_scripting as is_scripting
from tnn.jit._script import isinstance as isinstance
from tnn.jit._script import script as script
from tnn.jit._trace import is_tracing as is_tracing
from tnn.jit._trace import trace as trace
from tnn.jit._trace import trace_module as trace_module

export = unused = interface = script_method = script_if_tracing = _script.unchanged
TracedModule = TopLevelTracedModule = ScriptModule
