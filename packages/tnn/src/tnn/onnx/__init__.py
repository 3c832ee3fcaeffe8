"""Exporting models to ONNX: PyTorch's `torch.onnx`."""

from tnn.onnx._state import is_in_onnx_export as is_in_onnx_export
