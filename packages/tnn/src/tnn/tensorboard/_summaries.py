"""Tensors as arrays, and the summaries that tensorboardX lacks or makes differently."""

from __future__ import annotations

import io
import math
import numbers
import re
import warnings
import wave
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tensorboardX import summary as summaries
from tensorboardX.proto import types_pb2
from tensorboardX.proto.plugin_hparams_pb2 import HParamsPluginData
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.utils import convert_to_HWC

import tcore
from tcore import Tensor


def as_array(value: Any) -> NDArray[Any]:
    """A tensor of any device, dtype and layout, or a list of them, or whatever NumPy takes."""
    if isinstance(value, (list, tuple)) and any(isinstance(item, Tensor) for item in value):
        return np.stack([as_array(item) for item in value])
    if not isinstance(value, Tensor):
        return np.asarray(value)
    value = value.detach().cpu().to_dense()
    if value.is_floating_point() and value.itemsize < 4:
        value = value.float()
    return np.asarray(value.to(tcore.complex64) if value.dtype is tcore.complex32 else value)


def as_number(value: Any, what: str) -> float:
    array = as_array(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what}: expected a real number, not {value!r}")
    if array.size != 1:
        raise AssertionError(f"{what}: expected one number, not shape {list(array.shape)}")
    return float(array.item())


def as_pixels(value: Any) -> NDArray[Any]:
    """Bytes stay as they are. Other numbers are levels from 0 to 1, and are clipped to that."""
    array = as_array(value)
    if array.dtype == np.uint8:
        return array
    pixels: NDArray[Any] = (array.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    return pixels


def tagged(tag: str, summary: Any) -> Any:
    """tensorboardX replaces spaces and punctuation in a tag, which PyTorch keeps."""
    summary.value[0].tag = tag
    return summary


def tensor(tag: str, array: NDArray[Any], plugin: str) -> Any:
    kinds = {"float32": "FLOAT", "float64": "DOUBLE"}
    summary = Summary()
    value = summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = plugin
    value.tensor.dtype = getattr(
        types_pb2, f"DT_{kinds.get(array.dtype.name, array.dtype.name.upper())}"
    )
    value.tensor.tensor_shape.SetInParent()
    for size in array.shape:
        value.tensor.tensor_shape.dim.add(size=size)
    value.tensor.tensor_content = array.tobytes()
    return summary


def audio(tag: str, samples: NDArray[Any], rate: int) -> Any:
    samples = np.atleast_1d(samples.squeeze())
    if samples.ndim != 1:
        raise AssertionError(f"add_audio: expected one channel, not shape {list(samples.shape)}")
    if (abs(samples) > 1).any():
        warnings.warn("add_audio: samples outside [-1, 1] are clipped", stacklevel=3)
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes())
    clip = Summary.Audio(
        sample_rate=rate,
        num_channels=1,
        length_frames=len(samples),
        encoded_audio_string=buffer.getvalue(),
        content_type="audio/wav",
    )
    return Summary(value=[Summary.Value(tag=tag, audio=clip)])


def video(tag: str, pixels: NDArray[Any], fps: float) -> Any:
    from PIL import Image

    if pixels.ndim != 5:
        raise ValueError(f"add_video: expected shape (N, T, C, H, W), not {list(pixels.shape)}")
    grids = (convert_to_HWC(batch, "NCHW") for batch in pixels.swapaxes(0, 1))
    first, *others = map(Image.fromarray, grids)
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=others, duration=1000 / fps, loop=0)
    image = Summary.Image(
        height=first.height, width=first.width, colorspace=3, encoded_image_string=buffer.getvalue()
    )
    return Summary(value=[Summary.Value(tag=tag, image=image)])


def table(labels: Any, header: Sequence[str] | None) -> list[str]:
    """A line for each label. A tab or a line break inside one would shift the labels after it."""
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    rows = [header, *labels] if header else [[label] for label in labels]
    if len({len(row) for row in rows}) > 1:
        raise AssertionError("add_embedding: each label needs as many columns as the header")
    return ["\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in row) for row in rows]


def full_square(pictures: Any) -> NDArray[Any]:
    """With black ones added to fill a square grid, whose gaps tensorboardX would leave unset."""
    levels = as_pixels(pictures) / 255
    missing = math.ceil(math.sqrt(len(levels))) ** 2 - len(levels)
    return np.concatenate([levels, np.zeros((missing, *levels.shape[1:]))])


def _setting(name: str, value: Any) -> Any:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, (numbers.Real, Tensor)):
        return as_number(value, f"add_hparams: {name}")
    raise ValueError(
        f"add_hparams: {name} must be a number, a string, a bool or a tensor, not {value!r}"
    )


def hparams(
    settings: Mapping[str, Any], metrics: Mapping[str, Any], domains: Mapping[str, Any]
) -> list[Any]:
    """The summaries of the experiment, of the run's start and of its end."""
    for name, domain in domains.items():
        kind = type(settings.get(name))
        if name not in settings or not isinstance(domain, list):
            raise TypeError(f"add_hparams: the domain of {name} must be a list, for a setting")
        if not all(isinstance(item, kind) for item in domain):
            raise TypeError(f"add_hparams: the domain of {name} must hold only {kind.__name__}s")
    plain = {name: _setting(name, value) for name, value in settings.items()}
    experiment, *others = summaries.hparams(plain, metrics)
    stored = experiment.value[0].metadata.plugin_data
    data = HParamsPluginData.FromString(stored.content)
    for info in data.experiment.hparam_infos:
        if info.name in domains:
            info.domain_discrete.extend([_setting(info.name, item) for item in domains[info.name]])
    stored.content = data.SerializeToString()
    return [experiment, *others]
