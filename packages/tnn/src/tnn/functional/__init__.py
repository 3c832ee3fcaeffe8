"""The layers as plain functions, which are given their weights.

A function that is exactly one op is that op itself, with no Python in between.
"""

# ruff: noqa: F403
# mypy: implicit-reexport

from tnn.functional.activation import *
from tnn.functional.attention import *
from tnn.functional.convolution import *
from tnn.functional.ctc import *
from tnn.functional.distance import *
from tnn.functional.dropouts import *
from tnn.functional.linear_loss import *
from tnn.functional.lookup import *
from tnn.functional.loss import *
from tnn.functional.margin_loss import *
from tnn.functional.normalization import *
from tnn.functional.pooling import *
from tnn.functional.products import *
from tnn.functional.rearranging import *
from tnn.functional.resampling import *
