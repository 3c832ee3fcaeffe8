"""Files of traced modules: what they keep, and which are refused."""

import io
import json
import pathlib
import random

import pytest

import tcore
import tnn
from tcore.testing import assert_close
from tnn import jit

KEPT = pathlib.Path(__file__).with_name("data") / "graph-v1.pt"


class Sample(tnn.Module):
    """The model in the kept file, which was traced on `ones(2, 2)`."""

    def __init__(self):
        super().__init__()
        self.first = self.again = tnn.Linear(2, 2)
        self.first.weight.data, self.first.bias.data = tcore.eye(2) * 2, tcore.tensor([1.0, -1.0])
        self.register_buffer("shift", tcore.tensor([0.5, 0.25]), persistent=False)

    def forward(self, x):
        y = self.again(self.first(x)).view(x.size(0), 2) + self.shift
        y[:, 0] *= tcore.tensor(2.0)
        masked = y.masked_fill(y < 0, -float("inf")).to("cpu", tcore.float64)
        return {"y": masked.contiguous(), "rest": (y.split(1, 1)[1], None)}


def saved(traced):
    jit.save(traced, file := io.BytesIO())
    return file.getvalue()


def test_a_file_of_version_1_opens():
    loaded = jit.load(KEPT, _extra_files=(extra := {"note": "", "absent": "default"}))
    result = loaded(tcore.tensor([[1.0, 0.0], [0.0, 1.0], [2.0, 2.0]]))
    assert result["y"].tolist() == [[15.0, -float("inf")], [7.0, 1.25], [23.0, 5.25]]
    assert result["rest"][0].tolist() == [[-2.75], [1.25], [5.25]]
    assert extra == {"note": "é".encode(), "absent": "default"}
    assert loaded.original_name == "Sample" and loaded.first is loaded.again
    assert list(loaded.state_dict()) == list(Sample().state_dict())


def test_a_loaded_module_saves_to_the_same_bytes(tmp_path):
    jit.trace(Sample(), tcore.ones(2, 2)).save(path := tmp_path / "modèle 1.pt")
    with open(path, "rb") as file:
        assert saved(jit.load(file)) == path.read_bytes()


def test_map_location_moves_tensors_and_the_devices_in_the_graph():
    result = jit.load(KEPT, "meta")(tcore.ones(3, 2, device="meta"))
    assert result["y"].is_meta and result["y"].shape == (3, 2)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.pt").write_bytes(b"old")
    generator = tcore.Generator()
    traced = jit.trace(lambda x: x + tcore.rand(1, generator=generator), tcore.ones(1))
    with pytest.raises(RuntimeError, match=r"in rand at .*a Generator cannot be saved"):
        traced.save(path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def altered(change):
    contents = tcore.load(KEPT)
    program = json.loads(text := contents["program"])
    change(contents, program["modules"], program["methods"][0])
    if contents.get("program") is text:
        contents["program"] = json.dumps(program)
    tcore.save(contents, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


def first_layer(**fields):
    def change(contents, modules, method):
        next(node for node in method["nodes"] if node["op"] == "linear").update(fields)

    return change


REFUSED = {
    "version 2 of the format": lambda c, modules, m: c.update(version=2),
    "states no version": lambda c, modules, m: c.update(version="1"),
    "checkpoint with no graph": lambda c, modules, m: c.pop("format"),
    "lacks 'tensors'": lambda c, modules, m: c.pop("tensors"),
    "recursion": lambda c, modules, m: c.update(program="[" * 100_000),
    "the tensor 1": lambda c, modules, m: c.update(tensors=[]),
    "the module 1": lambda c, modules, m: modules[1]["children"].update(first=1),
    "does not fit its graph": lambda c, modules, m: m["outputs"].pop(),
    "unknown op 'newer'; upgrade": first_layer(op="newer"),
    "unknown op '__dir__'": first_layer(op="__dir__"),
    "unknown op 'os::system'; import": first_layer(op="os::system"),
    "the value 50": first_layer(args=[{"value": 50}]),
    "do not fit linear": first_layer(args=["text", 1, None]),
    "results of a node": first_layer(outputs=[]),
    "do not fit prim::function": first_layer(op="prim::function", args=["print", []]),
    "do not fit prim::mod": first_layer(op="prim::mod", args=["%s", 1]),
    "no known constant": first_layer(args=[{"dtype": "load"}]),
}


@pytest.mark.parametrize(("cause", "change"), REFUSED.items(), ids=REFUSED)
def test_a_bad_file_is_refused_with_the_cause(cause, change):
    with pytest.raises(RuntimeError, match=f"load: .*{cause}"):
        jit.load(altered(change))


def test_text_in_a_file_stays_text():
    text = "x\n raise SystemExit #"

    def change(contents, modules, method):
        method["inputs"][0]["name"] = method["nodes"][0]["source"] = modules[1]["class"] = text

    assert_close(jit.load(altered(change))(tcore.ones(1, 2)), Sample()(tcore.ones(1, 2)))


def test_a_pickled_call_is_not_made(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(RuntimeError, match="open"):
        jit.load(altered(lambda contents, modules, method: contents.update(tensors=Touches())))
    assert not list(tmp_path.iterdir())


def test_a_cut_or_flipped_file_is_refused_or_unharmed():
    data, draw, x = KEPT.read_bytes(), random.Random(0), tcore.ones(1, 2)
    for length in 0, 10, len(data) // 2, len(data) - 1:
        with pytest.raises(RuntimeError, match="load: "):
            jit.load(io.BytesIO(data[:length]))
    for position in draw.sample(range(len(data)), 200):
        flipped = bytearray(data)
        flipped[position] ^= 1 << draw.randrange(8)
        try:
            loaded = jit.load(io.BytesIO(flipped))
        except RuntimeError as error:
            assert str(error).startswith("load: ")
        else:
            assert_close(loaded(x), Sample()(x))
