"""Logs for TensorBoard, as `torch.utils.tensorboard` writes them. It needs `tnn[tensorboard]`."""

try:
    import tensorboardX  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"tnn.tensorboard needs {error.name}: pip install 'tnn[tensorboard]'", name=error.name
    ) from None

from tnn.tensorboard._events import FileWriter
from tnn.tensorboard.writer import SummaryWriter

__all__ = ["FileWriter", "SummaryWriter"]
