"""Optimizers. A step updates all the parameters of a group with one kernel."""

from tnn.optim.adam import Adam
from tnn.optim.adamw import AdamW
from tnn.optim.optimizer import Optimizer
from tnn.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]
