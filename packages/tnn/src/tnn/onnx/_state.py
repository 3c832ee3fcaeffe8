"""Whether an export is under way, which models ask without needing the `onnx` package."""

from contextvars import ContextVar

exporting = ContextVar("exporting", default=False)


def is_in_onnx_export() -> bool:
    """Whether this thread is inside `export`.

    >>> tnn.onnx.is_in_onnx_export()
    False
    """
    return exporting.get()
