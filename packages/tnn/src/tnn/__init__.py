"""Neural networks for tcore: PyTorch's `torch.nn`, with `torch.optim` as `tnn.optim`."""

from tnn import functional as functional
from tnn import init as init
from tnn import optim as optim
from tnn.modules import *  # noqa: F403
from tnn.parameter import Buffer as Buffer
from tnn.parameter import Parameter as Parameter
