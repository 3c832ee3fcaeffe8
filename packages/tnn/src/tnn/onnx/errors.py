"""What `export` raises."""


class OnnxExporterError(RuntimeError):
    """The model cannot be written as ONNX."""


class UnsupportedOperatorError(OnnxExporterError, NotImplementedError):
    """An op, or this use of it, has no translation. The message has the op and its line."""
