"""An exported model: saving it, with its weights inside or beside it, and running it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import tcore
from tcore import Tensor
from tcore.serialization import FileLike, replacing
from tnn.jit._modules import Method
from tnn.onnx.errors import OnnxExporterError

if TYPE_CHECKING:
    import onnx

#: Of a protobuf message, in bytes.
SIZE_LIMIT = 2**31 - 1
# Runtimes read small tensors while they infer shapes, and map large ones from a page's start.
_SMALL, _LARGE, _ALIGNMENT = 1024, 2**20, 2**16


def _bytes_of(tensor: Tensor) -> memoryview:
    plain = tensor.detach().cpu().contiguous().reshape(-1)
    return plain.view(tcore.uint8).numpy().data if plain.numel() else memoryview(b"")


class ONNXProgram:
    """What `export` returns. It shares the model's weights, and reads them when it is saved or run.

    >>> program = tnn.onnx.export(tnn.Linear(2, 3), tcore.ones(1, 2))
    >>> [node.op_type for node in program.model_proto.graph.node]
    ['Gemm', 'Identity']
    """

    def __init__(
        self, skeleton: onnx.ModelProto, weights: Mapping[str, Tensor], method: Method
    ) -> None:
        self._skeleton, self._weights, self._method = skeleton, dict(weights), method
        self._session: Any = None

    def _fits(self) -> bool:
        sizes = (tensor.nbytes + len(name) + 128 for name, tensor in self._weights.items())
        return bool(self._skeleton.ByteSize() + sum(sizes) <= SIZE_LIMIT)

    def _too_large(self, cure: str) -> OnnxExporterError:
        size = sum(tensor.nbytes for tensor in self._weights.values())
        return OnnxExporterError(
            f"export: the weights take {size:,} bytes, and one ONNX file holds less than 2 GB; "
            + cure
        )

    def _model(self, as_inputs: bool, data: Any = None, location: str = "") -> onnx.ModelProto:
        """With the weights inside, except for those that it writes to the open file `data`."""
        model = type(self._skeleton)()
        model.CopyFrom(self._skeleton)
        first = len(model.graph.input) - len(self._weights)
        for described in model.graph.input[first:]:
            tensor = self._weights[described.name]
            entry = model.graph.initializer.add(name=described.name, dims=tuple(tensor.shape))
            entry.data_type = described.type.tensor_type.elem_type
            if data is None or tensor.nbytes < _SMALL:
                entry.raw_data = bytes(_bytes_of(tensor))
                continue
            data.write(bytes(-data.tell() % (_ALIGNMENT if tensor.nbytes >= _LARGE else 64)))
            entry.data_location = entry.EXTERNAL
            place = {"location": location, "offset": data.tell(), "length": tensor.nbytes}
            for key, item in place.items():
                entry.external_data.add(key=key, value=str(item))
            data.write(_bytes_of(tensor))
        if not as_inputs:
            del model.graph.input[first:]
        return model

    @property
    def model_proto(self) -> onnx.ModelProto:
        """A new `onnx.ModelProto`, with the weights inside."""
        if not self._fits():
            raise self._too_large("save it to a path, and read that")
        return self._model(as_inputs=False)

    def save(
        self,
        destination: FileLike,
        *,
        include_initializers: bool = True,
        keep_initializers_as_inputs: bool = False,
        external_data: bool | None = None,
    ) -> None:
        """Write it to a binary file, or to a path, which is replaced atomically.

        With `external_data`, which by default is only for a model past 2 GB, the weights go to the
        path with ".data" appended. Without `include_initializers` they are inputs of the model.
        """
        path = (
            os.fsdecode(destination) if isinstance(destination, str | bytes | os.PathLike) else None
        )
        if path is None and not hasattr(destination, "write"):
            raise TypeError(f"export: expected a path or a file, not {type(destination).__name__}")
        if include_initializers and not self._fits():
            if path is None or external_data is False:
                raise self._too_large("give a path, and leave external_data on")
            external_data = True

        def serialised(*data: Any) -> bytes:
            if not include_initializers:
                return bytes(self._skeleton.SerializeToString())
            return bytes(self._model(keep_initializers_as_inputs, *data).SerializeToString())

        if path is None:
            destination.write(serialised())  # type: ignore[union-attr]
            return
        with replacing(path) as file:
            if external_data and include_initializers:
                with replacing(f"{path}.data") as data:
                    file.write(serialised(data, f"{os.path.basename(path)}.data"))
            else:
                file.write(serialised())

    def optimize(self) -> None:
        """Nothing is left to do: `export` has removed dead and repeated work."""

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        """Run it in ONNX Runtime on the model's arguments. The results are a flat tuple."""
        if self._session is None:
            import onnxruntime  # type: ignore[import-untyped, import-not-found, unused-ignore]

            with tempfile.TemporaryDirectory() as folder:
                self.save(path := os.path.join(folder, "model.onnx"))
                self._session = onnxruntime.InferenceSession(
                    path, providers=["CPUExecutionProvider"]
                )
        pairs = zip(
            self._skeleton.graph.input, self._method.inputs_from(args, kwargs), strict=False
        )
        feeds = {each.name: tensor.detach().cpu().contiguous().numpy() for each, tensor in pairs}
        return tuple(map(tcore.from_numpy, self._session.run(None, feeds)))

    def __repr__(self) -> str:
        import onnx

        return str(onnx.printer.to_text(self._skeleton))
