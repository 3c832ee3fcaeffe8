"""Exporting models to ONNX: PyTorch's `torch.onnx`. `export` needs the extra `tnn[onnx]`."""

from tnn.onnx import errors as errors
from tnn.onnx._axes import Dim as Dim
from tnn.onnx._export import OperatorExportTypes as OperatorExportTypes
from tnn.onnx._export import TrainingMode as TrainingMode
from tnn.onnx._export import export as export
from tnn.onnx._program import ONNXProgram as ONNXProgram
from tnn.onnx._state import is_in_onnx_export as is_in_onnx_export
from tnn.onnx.errors import OnnxExporterError as OnnxExporterError
