"""Optimizers, their schedulers, weight averaging and loss scaling."""

from tnn.optim import lr_scheduler, swa_utils
from tnn.optim.adadelta import Adadelta
from tnn.optim.adafactor import Adafactor
from tnn.optim.adagrad import Adagrad
from tnn.optim.adam import Adam
from tnn.optim.adamax import Adamax
from tnn.optim.adamw import AdamW
from tnn.optim.asgd import ASGD
from tnn.optim.grad_scaler import GradScaler
from tnn.optim.lbfgs import LBFGS
from tnn.optim.muon import Muon
from tnn.optim.nadam import NAdam
from tnn.optim.optimizer import Optimizer
from tnn.optim.radam import RAdam
from tnn.optim.rmsprop import RMSprop
from tnn.optim.rprop import Rprop
from tnn.optim.sgd import SGD
from tnn.optim.sparse_adam import SparseAdam

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adafactor",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "GradScaler",
    "Muon",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSprop",
    "Rprop",
    "SparseAdam",
    "lr_scheduler",
    "swa_utils",
]
