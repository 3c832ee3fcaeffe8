"""What `SummaryWriter` writes, as TensorBoard's own reader sees it."""

import io
import subprocess
import sys
import wave

import numpy as np
import pytest
from google.protobuf import text_format
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.custom_scalar.layout_pb2 import Layout
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.plugins.projector import ProjectorConfig
from tensorboard.util.tensor_util import make_ndarray

import tcore
import tnn
from tnn.tensorboard import SummaryWriter


@pytest.fixture
def writer(tmp_path):
    with SummaryWriter(tmp_path) as made:
        yield made


def read(folder):
    return EventAccumulator(str(folder)).Reload()


def points(folder, tag):
    return [(event.step, event.value) for event in read(folder).Scalars(tag)]


def tensor(folder, tag):
    return make_ndarray(read(folder).Tensors(tag)[0].tensor_proto)


def picture(folder, tag):
    return Image.open(io.BytesIO(read(folder).Images(tag)[0].encoded_image_string))


def test_scalars_of_every_kind_are_readable_after_a_flush(writer, tmp_path):
    tracked = tcore.ones(1, requires_grad=True) * 1.5
    values = [
        tracked,
        tracked.bfloat16(),
        tracked.detach().to(tcore.float8_e5m2),
        np.float16(1.5),
        1.5,
    ]
    for step, value in enumerate(values):
        writer.add_scalar("Loss (train)/a b", value, tcore.tensor(step), walltime=7.0)
    writer.flush()
    assert points(tmp_path, "Loss (train)/a b") == [(step, 1.5) for step in range(5)]
    assert read(tmp_path).Scalars("Loss (train)/a b")[0].wall_time == 7


def test_tensors_keep_their_precision(writer, tmp_path):
    writer.add_scalar("fine", 0.1, new_style=True, double_precision=True)
    assert tensor(tmp_path, "fine") == 0.1
    for dtype in tcore.int64, tcore.bool, tcore.float32, tcore.complex64:
        writer.add_tensor(str(dtype), value := tcore.arange(6).view(2, 3).to(dtype).T)
        assert_array_equal(tensor(tmp_path, str(dtype)), value.numpy(), strict=True)


def test_scalars_of_one_chart_are_runs(writer, tmp_path):
    writer.add_scalars("loss/all", {"train": tcore.tensor(1.0), "test": 2}, 3)
    assert points(tmp_path / "loss_all_train", "loss/all") == [(3, 1)]
    assert points(tmp_path / "loss_all_test", "loss/all") == [(3, 2)]


def test_writers_of_one_folder_lose_nothing_and_can_purge(tmp_path):
    for steps, purge_step in ([0, 1], None), ([2, 3], None), ([3], 3):
        with SummaryWriter(tmp_path, purge_step=purge_step) as writer:
            for step in steps:
                writer.add_scalar("x", len(steps), step)
    writer.add_scalar("x", 9, 4)  # after close
    writer.close()
    assert points(tmp_path, "x") == [(0, 2), (1, 2), (2, 2), (3, 1), (4, 9)]


def test_hparams(writer, tmp_path):
    settings = {"lr": tcore.tensor(0.5), "layers": np.int64(3), "name": "adam", "bias": True}
    metrics = {"accuracy": tcore.tensor(0.25, requires_grad=True)}
    writer.add_hparams(settings, metrics, {"name": ["adam", "sgd"]}, "trial", 4)
    stored = read(tmp_path / "trial").PluginTagToContent("hparams")
    start = HParamsPluginData.FromString(stored["_hparams_/session_start_info"]).session_start_info
    found = {name: value.ListFields()[0][1] for name, value in start.hparams.items()}
    assert found == {"lr": 0.5, "layers": 3, "name": "adam", "bias": True}
    experiment = HParamsPluginData.FromString(stored["_hparams_/experiment"]).experiment
    assert list(experiment.hparam_infos[2].domain_discrete) == ["adam", "sgd"]
    assert points(tmp_path / "trial", "accuracy") == [(4, 0.25)]


def test_histograms(writer, tmp_path):
    writer.add_histogram("the weights", tnn.Parameter(tcore.tensor([1, 2, 2, -3]).bfloat16()))
    writer.add_histogram("sparse", tcore.eye(2).to_sparse(), bins=2)
    writer.add_histogram_raw("raw", tcore.tensor(-3), 2, 4, 2, 18, tcore.tensor([0, 3]), [1, 3])
    logs = read(tmp_path)
    for tag in "the weights", "raw":
        found = logs.Histograms(tag)[0].histogram_value
        assert (found.min, found.max, found.sum, found.sum_squares) == (-3, 2, 2, 18)
        assert found.num == sum(found.bucket) == 4
    assert logs.Histograms("sparse")[0].histogram_value.bucket[-2:] == [2, 2]


def test_pictures_are_clipped_and_tiled(writer, tmp_path):
    levels = tcore.tensor([[-1, 0.5, 2]], requires_grad=True).expand(3, 2, 3)
    writer.add_image("one picture", levels)
    writer.add_images("grid", [levels, levels])
    writer.add_image_with_boxes("boxes", tcore.zeros(3, 9, 9), tcore.tensor([[1.0, 1, 7, 7]]))
    assert np.array(picture(tmp_path, "one picture"))[0, :, 0].tolist() == [0, 127, 255]
    assert picture(tmp_path, "grid").size == (6, 2)
    assert picture(tmp_path, "boxes").getpixel((1, 4)) == (255, 0, 0)


def test_a_figure(writer, tmp_path):
    from matplotlib.figure import Figure

    writer.add_figure("plot", Figure((2, 1), dpi=20, facecolor="blue"))
    found = picture(tmp_path, "plot")
    assert (found.size, found.getpixel((0, 0))) == ((40, 20), (0, 0, 255))


def test_video_audio_and_text(writer, tmp_path):
    writer.add_video("clip", tcore.linspace(0, 1, 3).view(1, 3, 1, 1, 1).expand(2, 3, 1, 4, 5))
    writer.add_audio("sound", tcore.tensor([[0, 1, -0.5]]), sample_rate=8000)
    writer.add_text("note", "a <b> é")
    assert (picture(tmp_path, "clip").n_frames, picture(tmp_path, "clip").size) == (3, (10, 4))
    with wave.open(io.BytesIO(read(tmp_path).Audio("sound")[0].encoded_audio_string)) as sound:
        assert sound.getframerate() == 8000
        assert np.frombuffer(sound.readframes(3), np.int16).tolist() == [0, 32767, -16383]
    assert tensor(tmp_path, "note/text_summary")[0].decode() == "a <b> é"


def test_curves_meshes_and_layouts(writer, tmp_path):
    scores = tcore.tensor([0.9, 0.2, 0.7], requires_grad=True)
    writer.add_pr_curve("pr", tcore.tensor([1, 0, 0]), scores, num_thresholds=3)
    assert_allclose(tensor(tmp_path, "pr")[4], [1 / 3, 1 / 2, 0])
    writer.add_pr_curve_raw("raw", *tcore.tensor(tensor(tmp_path, "pr")), num_thresholds=3)
    assert_array_equal(tensor(tmp_path, "raw"), tensor(tmp_path, "pr"))
    writer.add_mesh("shape", tcore.eye(3)[None], faces=tcore.tensor([[[0, 1, 2]]]))
    vertices, faces = read(tmp_path).PluginTagToContent("mesh")
    assert_array_equal(tensor(tmp_path, vertices)[0], np.eye(3))
    assert tensor(tmp_path, faces).tolist() == [[[0, 1, 2]]]
    writer.add_custom_scalars_multilinechart(["a", "b"], title="both")
    stored = read(tmp_path).Tensors("custom_scalars__config__")[0].tensor_proto.string_val[0]
    assert Layout.FromString(stored).category[0].chart[0].multiline.tag == ["a", "b"]


def test_an_embedding_keeps_awkward_labels_in_their_rows(writer, tmp_path):
    table = tnn.Parameter(tcore.eye(2))
    writer.add_embedding(table, ["a\nb", "c\td"], tcore.ones(2, 1, 3, 3), 5, tag='the "x"/y')
    config = text_format.Parse((tmp_path / "projector_config.pbtxt").read_text(), ProjectorConfig())
    (entry,) = config.embeddings
    assert entry.tensor_name == 'the "x"/y:00005'
    assert_array_equal(np.loadtxt(tmp_path / entry.tensor_path), np.eye(2))
    assert (tmp_path / entry.metadata_path).read_text() == "a b\nc d\n"
    sprite = np.array(Image.open(tmp_path / entry.sprite.image_path))
    assert sprite[:, 0, 0].tolist() == [255] * 3 + [0] * 3


def test_a_graph_is_connected_and_leaves_the_model_alone(writer, tmp_path):
    model = tnn.Sequential(tnn.Linear(2, 3), tnn.BatchNorm1d(3), tnn.ReLU())
    writer.add_graph(model, tcore.ones(4, 2))
    nodes = {node.name: node for node in read(tmp_path).Graph().node}
    assert all(name.split(":")[0] in nodes for node in nodes.values() for name in node.input)
    last = nodes[nodes["output/0"].input[0]]
    assert last.op == "aten::relu"
    assert [dim.size for dim in last.attr["_output_shapes"].list.shape[0].dim] == [4, 3]
    assert "Sequential/0/weight" in nodes
    assert model[1].training
    assert model[1].num_batches_tracked == 0


@pytest.mark.parametrize(
    ("error", "cause", "call"),
    [
        (AssertionError, "one number", lambda w: w.add_scalar("x", tcore.ones(2))),
        (TypeError, "real number", lambda w: w.add_scalar("x", "high")),
        (ValueError, "layers must be", lambda w: w.add_hparams({"layers": [1, 2]}, {})),
        (TypeError, "domain of lr", lambda w: w.add_hparams({"lr": 0.1}, {}, {"lr": ["a"]})),
        (AssertionError, "label for each", lambda w: w.add_embedding(tcore.eye(2), ["a"])),
    ],
)
def test_bad_input_names_the_cause(writer, error, cause, call):
    with pytest.raises(error, match=cause):
        call(writer)


def test_a_pytorch_program_logs_without_closing(tmp_path):
    (tmp_path / "train.py").write_text(
        "import torch\n"
        "from torch.utils.tensorboard import SummaryWriter\n"
        "from torch.utils.tensorboard.writer import SummaryWriter as Same\n"
        "assert Same is SummaryWriter\n"
        "SummaryWriter(comment='_trial').add_scalar('x', torch.ones(1), 2)\n"
    )
    subprocess.run([sys.executable, "-m", "tcore.compat", "train.py"], cwd=tmp_path, check=True)
    (folder,) = tmp_path.glob("runs/*_trial")
    assert points(folder, "x") == [(2, 1)]


def test_a_missing_library_names_the_extra():
    code = "import sys; sys.modules['tensorboardX'] = None; import tnn.tensorboard"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'tnn[tensorboard]'" in result.stderr
