"""The layers, in PyTorch's module paths. `tnn` exports them all."""

# ruff: noqa: F401, F403
# mypy: implicit-reexport

import typing as _typing

from tnn.modules import lazy
from tnn.modules.activation import *
from tnn.modules.adaptive import *
from tnn.modules.attention import *
from tnn.modules.batchnorm import *
from tnn.modules.channelshuffle import *
from tnn.modules.container import *
from tnn.modules.conv import *
from tnn.modules.distance import *
from tnn.modules.dropout import *
from tnn.modules.flatten import *
from tnn.modules.fold import *
from tnn.modules.instancenorm import *
from tnn.modules.linear import *
from tnn.modules.loss import *
from tnn.modules.module import Module
from tnn.modules.normalization import *
from tnn.modules.padding import *
from tnn.modules.pixelshuffle import *
from tnn.modules.pooling import *
from tnn.modules.rnn import *
from tnn.modules.sparse import *
from tnn.modules.transformer import *
from tnn.modules.upsampling import *

if not _typing.TYPE_CHECKING:
    # Only the classes: the submodules `utils` and `attention` would hide those of `tnn`.
    __all__ = sorted(name for name, value in globals().items() if isinstance(value, type))
