"""These tests need onnx and onnxruntime, and one file of them transformers. None needs PyTorch."""

import pytest

import tcore


@pytest.fixture(autouse=True)
def seeded():
    tcore.manual_seed(0)
