"""examples/serve.py, as a process on a free port of the loopback interface."""

import contextlib
import http.client
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tcore
import tnn

SCRIPT = Path(__file__).parents[2] / "examples" / "serve.py"


@pytest.fixture(scope="module")
def model():
    tcore.manual_seed(0)
    layers = tnn.Conv1d(2, 4, 2), tnn.BatchNorm1d(4), tnn.ReLU(), tnn.Flatten(), tnn.Linear(8, 3)
    layers[0].weight.data.abs_().add_(1)
    return tnn.Sequential(*layers).eval()


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "model.pt"
    tnn.jit.trace(model, tcore.ones(1, 2, 3)).save(path)
    return path


@pytest.fixture(scope="module")
def post(saved):
    command = [sys.executable, SCRIPT, saved, "--shape", "2", "3", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])

            def send(body, path="/predict", headers=None):
                link = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
                with contextlib.closing(link):
                    link.request("POST", path, body, headers or {})
                    response = link.getresponse()
                    return response.status, json.load(response)

            yield send
        finally:
            server.terminate()


def request_for(inputs):
    return json.dumps({"inputs": inputs})


def test_clients_at_once_get_the_eager_results(model, post):
    batches = [tcore.randn(count, 2, 3) for count in (1, 2, 64, 5, 1, 9)]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(post, (request_for(x.tolist()) for x in batches)))
    for x, (status, answer) in zip(batches, answers, strict=True):
        assert status == 200
        tcore.testing.assert_close(tcore.tensor(answer["outputs"]), model(x))


BAD_BODIES = {
    "empty": ("", "not JSON"),
    "not text": (b"\xff\xfe\xfd", "not JSON"),
    "deep": ("[" * 100_000, "not JSON"),
    "no key": ("[1]", '"inputs"'),
    "no list": (request_for(3), "its shape is []"),
    "no samples": (request_for([]), "1 to 64"),
    "too many": (request_for([[[0] * 3] * 2] * 65), "its shape is [65, 2, 3]"),
    "ragged": (request_for([[[1, 2, 3], [1, 2]]]), "shape [2, 3]"),
    "text": (request_for([[["1", 2, 3]] * 2]), "only numbers"),
    "null": (request_for([[[None, 2, 3]] * 2]), "only numbers"),
    "nan": (request_for([[[float("nan"), 2, 3]] * 2]), "finite"),
    "huge": (request_for([[[10**400, 2, 3]] * 2]), "finite"),
    "overflow": (request_for([[[3e38] * 3] * 2]), "result"),
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_gets_a_400_with_the_cause(post, name):
    body, cause = BAD_BODIES[name]
    status, answer = post(body)
    assert status == 400 and cause in answer["error"]


@pytest.mark.parametrize(("length", "expected"), [("-1", 400), ("many", 400), ("9" * 30, 413)])
def test_a_bad_length_is_refused_before_any_reading(post, length, expected):
    assert post(None, headers={"Content-Length": length})[0] == expected


def test_other_paths_are_not_found(post):
    assert post("{}", "/other")[0] == 404


@pytest.mark.parametrize(("name", "cause"), [("model.pt", "channels"), ("absent.pt", "absent.pt")])
def test_a_wrong_file_or_shape_ends_it_with_the_cause(saved, name, cause):
    command = [sys.executable, SCRIPT, saved.with_name(name), "--shape", "5", "3", "--port", "0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
