"""`SummaryWriter`."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from google.protobuf import text_encoding
from tensorboardX import embedding
from tensorboardX import summary as summaries
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.utils import figure_to_image

import tnn
from tnn.tensorboard import _summaries
from tnn.tensorboard._events import FileWriter
from tnn.tensorboard._summaries import as_array, as_number, as_pixels, tagged

__all__ = ["FileWriter", "SummaryWriter"]

Time = float | None

# TensorFlow's edges for histograms: from 1e-12 to 1e20 in steps of 10%, on both sides of zero.
_EDGES = np.cumprod([1e-12] + [1.1] * 773).tolist()


class SummaryWriter:
    """Writes a run's numbers, histograms, pictures and text to a folder that TensorBoard shows.

    The default folder is `runs/<time>_<host><comment>`. With `purge_step`, TensorBoard hides what
    earlier writers logged there from that step on. Values may be tensors, arrays or numbers.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        run = f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        self.log_dir = log_dir or os.path.join("runs", run)
        self.purge_step, self.filename_suffix = purge_step, filename_suffix
        self.max_queue, self.flush_secs = max_queue, flush_secs
        self.default_bins = [*(-edge for edge in reversed(_EDGES)), 0, *_EDGES]
        self.all_writers: dict[str, FileWriter] = {}
        writer = self._get_file_writer()
        if purge_step is not None:
            writer.add_event(Event(file_version="brain.Event:2"), purge_step)
            writer.add_event(Event(session_log=SessionLog(status=SessionLog.START)), purge_step)

    def _get_file_writer(self, run: str = "") -> FileWriter:
        folder = f"{self.log_dir}/{run}" if run else os.fspath(self.log_dir)
        if folder not in self.all_writers:
            self.all_writers[folder] = FileWriter(folder, filename_suffix=self.filename_suffix)
        return self.all_writers[folder]

    @property
    def file_writer(self) -> FileWriter:
        """The writer of the main file."""
        return self._get_file_writer()

    def get_logdir(self) -> str | os.PathLike[str]:
        """The folder of the run."""
        return self.log_dir

    def flush(self) -> None:
        """Make all that has been logged readable."""
        for writer in self.all_writers.values():
            writer.flush()

    def close(self) -> None:
        """Close the files. Logging again opens new ones."""
        while self.all_writers:
            self.all_writers.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Numbers

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Log one number. `new_style` stores it as a tensor, which can have `double_precision`."""
        number = as_number(scalar_value, "add_scalar")
        if new_style:
            array = np.array(number, np.float64 if double_precision else np.float32)
            summary = _summaries.tensor(tag, array, "scalars")
        else:
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=number)])
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: Mapping[str, Any],
        global_step: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log curves that share a chart. Each is a run, in the folder `<main_tag>_<tag>`."""
        walltime = time.time() if walltime is None else walltime
        for tag, value in tag_scalar_dict.items():
            point = Summary.Value(tag=main_tag, simple_value=as_number(value, "add_scalars"))
            writer = self._get_file_writer(f"{main_tag.replace('/', '_')}_{tag}")
            writer.add_summary(Summary(value=[point]), global_step, walltime)

    def add_tensor(
        self, tag: str, tensor: Any, global_step: Any = None, walltime: Time = None
    ) -> None:
        """Log a whole tensor, of under 2 GB."""
        if tensor.nbytes >= 1 << 31:
            raise ValueError(f"add_tensor: an event holds under 2 GB, not {tensor.nbytes} bytes")
        summary = _summaries.tensor(tag, as_array(tensor), "tensor")
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, list[Any]] | None = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        """Log settings and their results as a run in a subfolder, by default named by the time."""
        if not (isinstance(hparam_dict, dict) and isinstance(metric_dict, dict)):
            raise TypeError("add_hparams: the settings and the metrics must be dictionaries")
        made = _summaries.hparams(hparam_dict, metric_dict, hparam_domain_discrete or {})
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for summary in made:
                run.file_writer.add_summary(summary, global_step)
            for name, value in metric_dict.items():
                run.add_scalar(name, value, global_step)

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Any]]) -> None:
        """Arrange charts, as `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        self.file_writer.add_summary(summaries.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """`add_custom_scalars` for one chart of several curves."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """`add_custom_scalars` for one chart of a value, its lower bound and its upper bound."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    # Distributions

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: Time = None,
        max_bins: int | None = None,
    ) -> None:
        """Log the spread of values. `bins` is "tensorflow" or what `numpy.histogram` takes."""
        if not isinstance(bins, (str, int)):
            bins = as_array(bins)
        elif bins == "tensorflow":
            bins = self.default_bins
        summary = summaries.histogram(tag, as_array(values), bins, max_bins)
        self.file_writer.add_summary(tagged(tag, summary), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log a histogram that is already counted, with the upper edge of each bucket."""
        if len(bucket_limits) != len(bucket_counts):
            raise ValueError("add_histogram_raw: there must be as many limits as counts")
        parts = min, max, num, sum, sum_squares, bucket_limits, bucket_counts
        summary = summaries.histogram_raw(tag, *(as_array(part).tolist() for part in parts))
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log precision against recall, from labels of 0 or 1 and probabilities."""
        weights = None if weights is None else as_array(weights)
        arrays = as_array(labels), as_array(predictions)
        summary = summaries.pr_curve(tag, *arrays, num_thresholds, weights)
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log such a curve from its figures at each threshold."""
        positives = true_positive_counts, false_positive_counts
        parts = *positives, true_negative_counts, false_negative_counts, precision, recall
        summary = summaries.pr_curve_raw(tag, *map(as_array, parts), num_thresholds, weights)
        self.file_writer.add_summary(summary, global_step, walltime)

    # Media

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Time = None,
        dataformats: str = "CHW",
    ) -> None:
        """Log a picture of bytes, or of levels from 0 to 1, with the dimensions `dataformats`."""
        summary = summaries.image(tag, as_pixels(img_tensor), dataformats=dataformats)
        self.file_writer.add_summary(tagged(tag, summary), global_step, walltime)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: Time = None,
        dataformats: str = "NCHW",
    ) -> None:
        """Log a batch of pictures as a grid."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: Time = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: str | Sequence[str] | None = None,
    ) -> None:
        """Log a picture with boxes drawn on it, each a row of (left, top, right, bottom)."""
        boxes, labels = as_array(box_tensor), [labels] if isinstance(labels, str) else labels
        if labels is not None and len(labels) != len(boxes):
            raise ValueError(f"add_image_with_boxes: {len(labels)} labels for {len(boxes)} boxes")
        pixels = as_pixels(img_tensor)
        summary = summaries.image_boxes(tag, pixels, boxes, rescale, dataformats, labels)
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_figure(
        self,
        tag: str,
        figure: Any,
        global_step: Any = None,
        close: bool = True,
        walltime: Time = None,
    ) -> None:
        """Log a Matplotlib figure, or a list of them."""
        order = "NCHW" if isinstance(figure, list) else "CHW"
        self.add_image(tag, figure_to_image(figure, close), global_step, walltime, order)

    def add_video(
        self,
        tag: str,
        vid_tensor: Any,
        global_step: Any = None,
        fps: float = 4,
        walltime: Time = None,
    ) -> None:
        """Log clips of shape (N, T, C, H, W) as one animated grid."""
        summary = _summaries.video(tag, as_pixels(vid_tensor), fps)
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: int = 44100,
        walltime: Time = None,
    ) -> None:
        """Log one channel of samples from -1 to 1."""
        summary = _summaries.audio(tag, as_array(snd_tensor), sample_rate)
        self.file_writer.add_summary(summary, global_step, walltime)

    def add_text(
        self, tag: str, text_string: str, global_step: Any = None, walltime: Time = None
    ) -> None:
        """Log text, which TensorBoard shows as Markdown."""
        self.file_writer.add_summary(summaries.text(tag, text_string), global_step, walltime)

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Mapping[str, Any] | None = None,
        global_step: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log batches of points, of shape (B, N, 3), with their colours and triangles."""
        parts = (None if part is None else as_array(part) for part in (vertices, colors, faces))
        self.file_writer.add_summary(
            summaries.mesh(tag, *parts, config_dict), global_step, walltime
        )

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """Log the rows of a matrix for the projector, each with a label and a square picture."""
        points, step, root = as_array(mat), int(global_step or 0), os.fspath(self.log_dir)
        if points.ndim != 2 or any(
            len(x) != len(points) for x in (metadata, label_img) if x is not None
        ):
            raise AssertionError("add_embedding: expected a matrix, and a label for each row")
        place = f"{step:05}/" + tag.translate({ord(c): f"%{ord(c):02x}" for c in "%/\\"})
        os.makedirs(folder := os.path.join(root, place), exist_ok=True)
        if metadata is not None:
            embedding.make_tsv(_summaries.table(metadata, metadata_header), folder)
        if label_img is not None:
            embedding.make_sprite(_summaries.full_square(label_img), folder)
        embedding.make_mat(points, folder)
        quoted = (text_encoding.CEscape(text.encode(), as_utf8=False) for text in (place, tag))
        embedding.append_pbtxt(metadata, label_img, root, next(quoted), step, next(quoted))

    # Models

    def add_graph(
        self,
        model: tnn.Module,
        input_to_model: Any = None,
        verbose: bool = False,
        use_strict_trace: bool = True,
    ) -> None:
        """Log the ops that a model runs on an input, or on a tuple or list of inputs."""
        from tnn.tensorboard._graph import draw

        graph = draw(model, input_to_model, verbose, use_strict_trace)
        self.file_writer.add_event(Event(graph_def=graph.SerializeToString()))

    def add_onnx_graph(self, prototxt: str | os.PathLike[str]) -> None:
        """Log the graph of an ONNX file. It needs the `onnx` package."""
        from tensorboardX.onnx_graph import load_onnx_graph

        self.file_writer.add_event(Event(graph_def=load_onnx_graph(prototxt).SerializeToString()))
