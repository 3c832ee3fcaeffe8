"""PyTorch reads our checkpoints, and we read its own."""

import io
import zipfile
from pathlib import Path

import pytest
import safetensors.torch
import torch

import tcore
import tnn

DTYPES = sorted({str(v)[6:] for v in vars(tcore).values() if isinstance(v, tcore.dtype)})
DIRECTIONS = pytest.mark.parametrize(("writer", "reader"), [(tcore, torch), (torch, tcore)])


def carry(obj, writer, reader, zipped=True, **options):
    writer.save(obj, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    return reader.load(io.BytesIO(file.getvalue()), **options)


def nn_of(library):
    return tnn if library is tcore else torch.nn


@DIRECTIONS
@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_with_its_views(name, writer, reader):
    dtype = getattr(writer, name)
    raw = writer.arange(6 * dtype.itemsize).to(writer.uint8) % (2 if name == "bool" else 251)
    base = raw.view(dtype)
    whole, view = carry([base, base[2:].view(2, 2).t()], writer, reader)
    assert whole.dtype is view.dtype is getattr(reader, name)
    assert whole.view(reader.uint8).tolist() == raw.tolist()
    assert (view.stride(), view.data_ptr()) == ((1, 2), whole[2:].data_ptr())


@DIRECTIONS
@pytest.mark.parametrize("zipped", [True, False])
def test_training_state(writer, reader, zipped):
    def build(library):
        nn = nn_of(library)
        model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
        optim = tnn.optim if library is tcore else torch.optim
        return model, optim.Adam(model.parameters(), lr=0.1)

    def step(library, model, optimizer):
        optimizer.zero_grad()
        (model(library.randn(8, 3)) - library.randn(8, 4)).square().mean().backward()
        optimizer.step()
        return torch.tensor(model[0].weight.tolist())

    writer.manual_seed(0)
    step(writer, *(first := build(writer)))
    saved = [part.state_dict() for part in first], writer.get_rng_state()
    states, generator = carry(saved, writer, reader, zipped)
    for part, state in zip(second := build(reader), states, strict=True):
        part.load_state_dict(state)
    reader.set_rng_state(generator)
    torch.testing.assert_close(step(reader, *second), step(writer, *first))


@DIRECTIONS
@pytest.mark.parametrize("zipped", [True, False])
def test_whole_model(writer, reader, zipped):
    def layers(nn):
        return [nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.GELU(), nn.Flatten(), nn.Linear(8, 2)]

    model = nn_of(writer).Sequential(*layers(nn_of(writer))).eval()
    expected = torch.tensor(model(writer.ones(1, 1, 3, 3)).tolist())
    with reader.serialization.safe_globals([nn_of(reader).Sequential]):
        allowed = [type(layer) for layer in layers(nn_of(reader))]
        with reader.serialization.safe_globals(allowed):
            loaded = carry(model, writer, reader, zipped)
    for copy in loaded, carry(model, writer, reader, zipped, weights_only=False):
        torch.testing.assert_close(torch.tensor(copy(reader.ones(1, 1, 3, 3)).tolist()), expected)


@DIRECTIONS
def test_every_layer_and_optimizer_class_is_found_by_the_other(writer, reader):
    homes = {
        tcore: [tnn, tnn.optim, tnn.functional],
        torch: [torch.nn, torch.optim, torch.nn.functional],
    }
    for ours, theirs in zip(homes[writer], homes[reader], strict=True):
        names = [n for n in dir(ours) if n[0] != "_" and callable(getattr(theirs, n, None))]
        if theirs.__name__.endswith("functional"):
            names = ["relu", "gelu", "silu"]
        loaded = carry([getattr(ours, n) for n in names], writer, reader, weights_only=False)
        wrong = [
            n for n, found in zip(names, loaded, strict=True) if found is not getattr(theirs, n)
        ]
        assert not wrong


def test_pending_conjugation_and_negation_are_applied():
    z = torch.tensor([1 + 2j, 3 - 4j])
    assert carry(z.conj(), torch, tcore).tolist() == [1 - 2j, 3 + 4j]
    assert carry(z.conj().imag, torch, tcore).tolist() == [-2, 4]


def test_pytorch_maps_our_file(tmp_path):
    tcore.save([tcore.ones(3, dtype=tcore.int8), tcore.arange(4.0)], path := tmp_path / "x.pt")
    assert torch.load(path, mmap=True)[1].tolist() == [0, 1, 2, 3]


def test_file_without_checksums_loads():
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(torch.ones(2), file := io.BytesIO())
    finally:
        torch.serialization.set_crc32_options(True)
    assert not any(entry.CRC for entry in zipfile.ZipFile(file).infolist())
    assert tcore.load(io.BytesIO(file.getvalue())).tolist() == [1, 1]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64"])
def test_safetensors_dtypes_that_numpy_cannot_write(name):
    data = safetensors.torch.save({"x": torch.tensor([1.0, -0.5]).to(getattr(torch, name))})
    loaded = tcore.load(io.BytesIO(data))["x"]
    assert loaded.dtype is getattr(tcore, name) and loaded.to(tcore.cfloat).tolist() == [1, -0.5]


@pytest.mark.filterwarnings("ignore")
def test_what_we_cannot_hold_is_named():
    with pytest.raises(NotImplementedError, match="blocks"):
        carry(torch.eye(2).to_sparse_bsr((1, 1)), torch, tcore)
    torch.jit.save(torch.jit.trace(torch.nn.ReLU(), torch.ones(1)), file := io.BytesIO())
    with pytest.raises(RuntimeError, match="TorchScript"):
        tcore.load(io.BytesIO(file.getvalue()))


def test_pytorch_opens_the_stored_fixture():
    root = Path(__file__).parents[2]
    state = torch.load(root / "packages/tcore/tests/fixtures/first_format.pt")
    assert state["model"]["row"].tolist() == [3, 4, 5]
