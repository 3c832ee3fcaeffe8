import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tcore


def normal(*shape):
    return tcore.from_numpy(np.random.default_rng(shape).standard_normal(shape, dtype="float32"))


def convolution_passes(x, w, stride=1, groups=1):
    settings = [stride], [1], [1], False, [0], groups
    y = tcore.convolution(x, w, None, *settings)
    return [y, *tcore.ops.convolution_backward(y, x, w, None, *settings, [True] * 3)]


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    environment = os.environ | environment
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=120, check=False
    )


@pytest.fixture
def restore_threads():
    before = tcore.get_num_threads()
    yield
    tcore.set_num_threads(before)


WORK = {
    "blocked product": lambda: [
        tcore.addmm(normal(170), normal(301, 500), normal(500, 170), alpha=0.3)
    ],
    "long product": lambda: [normal(10, 9000) @ normal(9000, 12)],
    "thin product": lambda: [normal(2, 700) @ normal(900, 700).t(), normal(700) @ normal(700, 900)],
    "implicit gemm": lambda: convolution_passes(normal(8, 5, 30, 30), normal(20, 5, 3, 3), 2),
    "winograd": lambda: convolution_passes(normal(8, 16, 22, 22), normal(24, 16, 3, 3)),
    "depthwise": lambda: convolution_passes(normal(4, 20, 30, 30), normal(20, 1, 3, 3), groups=20),
}


@pytest.mark.usefixtures("restore_threads")
@pytest.mark.parametrize("name", WORK)
def test_results_have_the_same_bits_with_any_number_of_threads(name):
    found = set()
    for count in (1, 2, 7):
        tcore.set_num_threads(count)
        found.add(b"".join(result.numpy().tobytes() for result in WORK[name]()))
    assert len(found) == 1


def test_several_python_threads_can_compute_at_once():
    a, b = normal(200, 150), normal(150, 180)
    expected = (a @ b).numpy().tobytes()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: (a @ b).numpy().tobytes(), range(40))) == {expected}


def test_a_forked_child_gets_its_own_workers():
    done = run_python(
        "import os, tcore\n"
        "tcore.set_num_threads(3)\n"
        "a = tcore.ones(300, 300)\n"
        "a @ a\n"
        "if os.fork() == 0:\n"
        "    print((a @ a)[0, 0].item(), len(os.listdir('/proc/self/task')), flush=True)\n"
        "    os._exit(0)\n"
        "os.wait()\n"
    )
    assert (done.returncode, done.stdout.split()) == (0, ["300.0", "3"])


def test_omp_num_threads_limits_the_pool():
    done = run_python("import tcore; print(tcore.get_num_threads())", OMP_NUM_THREADS="1")
    assert done.stdout.strip() == "1"


def test_the_number_of_threads_must_be_positive():
    with pytest.raises(RuntimeError, match="set_num_threads"):
        tcore.set_num_threads(0)


def test_an_unknown_instruction_set_fails_the_import():
    done = run_python("import tcore", TCORE_CPU="mmx")
    assert done.returncode == 1
    assert "'mmx'" in done.stderr
