"""The benchmark's ResNet-18, GPT and LSTM, as files, against eager results at several sizes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from runtimes import session

import tcore
from tcore.testing import assert_close

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# The workloads are written for PyTorch, so they run under compat, in a process of their own.
WRITE = """
import json, sys, warnings
import torch
import workloads as w

warnings.simplefilter("error")
code, shapes, axes = json.loads(sys.argv[1])
model = w.seeded(eval(code, vars(w)))
calls = [w.normal(*s) if len(s) == 4 else w.integers(2048, *s) for s in shapes]
with torch.no_grad():
    model(calls[0])  # so that the running statistics are not the neutral ones
    model.eval()
    torch.save([(x, model(x)) for x in calls], sys.argv[2] + "/eager.pt")
torch.jit.trace(model, calls[0]).save(sys.argv[2] + "/graph.pt")
names = {"input_names": ["x"], "output_names": ["y"], "dynamic_axes": {"x": axes}}
torch.onnx.export(model, (calls[0],), sys.argv[2] + "/model.onnx", **names)
"""
READ = """
import sys
import tcore, tnn

graph = tnn.jit.load(sys.argv[1] + "/graph.pt")
with tcore.no_grad():
    results = [graph(x) for x, _ in tcore.load(sys.argv[1] + "/eager.pt")]
tcore.save(results, sys.argv[1] + "/loaded.pt")
"""
MODELS = {
    "resnet18": ("resnet18()", [(1, 3, 224, 224), (3, 3, 224, 224), (2, 3, 65, 96)], [0, 2, 3]),
    # A width of 256 is 4 heads, which the example's batch equals.
    "gpt": ("gpt(2048, 256, 4)", [(4, 16), (3, 16), (4, 37), (1, 1), (2, 128)], [0, 1]),
    "lstm": ("Recurrent(2048, 256)", [(35, 20), (35, 3), (1, 1), (50, 2)], [0, 1]),
}


@pytest.fixture(scope="module", params=MODELS)
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    arguments = json.dumps(MODELS[request.param]), folder
    command = [sys.executable, "-m", "tcore.compat", "-c", WRITE, *arguments]
    subprocess.run(command, cwd=BENCHMARKS, check=True)
    return folder


def test_a_new_process_runs_the_saved_graph(folder):
    subprocess.run([sys.executable, "-c", READ, folder], cwd=folder, check=True)
    expected = [y for _, y in tcore.load(folder / "eager.pt")]
    assert_close(tcore.load(folder / "loaded.pt"), expected, rtol=0, atol=0)


def test_onnx_runtime_runs_the_exported_model(folder):
    running = session(str(folder / "model.onnx"))
    for x, y in tcore.load(folder / "eager.pt"):
        [got] = running.run(["y"], {"x": x.numpy()})
        assert_close(tcore.from_numpy(got), y, rtol=1e-4, atol=1e-4)
