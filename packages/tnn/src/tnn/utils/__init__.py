"""Tools that work on parameters and whole modules."""

# ruff: noqa: F401, F403
# mypy: implicit-reexport

from tnn.utils import parametrizations, parametrize, prune, rnn, stateless
from tnn.utils.clip_grad import *
from tnn.utils.convert_parameters import *
from tnn.utils.fusion import *
from tnn.utils.init import *
from tnn.utils.memory_format import *
from tnn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from tnn.utils.stateless import functional_call, stack_module_state
from tnn.utils.weight_norm import remove_weight_norm, weight_norm
