"""Each example, run briefly as a user would run it, has begun to learn."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]


def run(example, *args, ranks=None):
    launcher = ["-m", "tcore.distributed.run", "--standalone", f"--nproc-per-node={ranks}"]
    command = [sys.executable, *(launcher if ranks else []), ROOT / "examples" / example, *args]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=600
    ).stdout


def figures(output, label):
    """The number that ends each line with `label` in it."""
    return [float(line.split()[-1]) for line in output.splitlines() if label in line]


def figure(output, label):
    return figures(output, label)[-1]


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture, dtype=float)


def test_every_example_is_in_the_docs():
    listed = set(re.findall(r"`(\w+\.py)", (ROOT / "docs" / "examples.md").read_text()))
    assert {path.name for path in (ROOT / "examples").glob("*.py")} <= listed


def test_digits():
    assert figure(run("digits.py", "--epochs=3"), "test accuracy") > 0.9


def test_hogwild():
    output = run("hogwild.py", "--epochs=5")
    assert figure(output, "before training") < 0.3
    assert figure(output, "test accuracy") > 0.8


def test_vae_rebuilds_digits_better_than_their_mean(tmp_path):
    output = run("vae.py", "--epochs=15", "--out", tmp_path / "vae.png")
    assert figure(output, "reconstructions") < 0.6 * figure(output, "mean digit")
    picture = pixels(tmp_path / "vae.png")
    assert picture.shape == (6 * 48, 12 * 48)
    assert np.corrcoef(picture[:48].ravel(), picture[48:96].ravel())[0, 1] > 0.75


def test_dcgan_draws_closer_to_real_digits(tmp_path):
    distances = figures(run("dcgan.py", "--epochs=6", "--out", tmp_path / "gan.png"), "distance")
    assert distances[-1] < 0.7 * distances[0]
    picture = pixels(tmp_path / "gan.png")
    assert picture.shape == (6 * 48, 12 * 48)
    assert picture.std() > 50


def test_super_resolution_beats_interpolation(tmp_path):
    output = run("super_resolution.py", "--steps=120", "--out", tmp_path / "enlarged.png")
    assert figure(output, "of the network") > figure(output, "of bicubic") + 0.1
    picture = pixels(tmp_path / "enlarged.png")
    assert picture.shape == (540, 1080, 3)
    plain, learned, truth = np.split(picture, 3, axis=1)
    assert np.square(learned - truth).mean() < np.square(plain - truth).mean()


def test_seq2seq_writes_dates():
    output = run("seq2seq.py", "--steps=200")
    losses = figures(output, "loss")
    assert losses[-1] < losses[0] / 5
    assert len(re.findall(r"-> \d{4}-\d\d-\d\d$", output, re.MULTILINE)) == 5


def test_char_gpt_beats_letter_frequencies():
    output = run("char_gpt.py", "--steps=40", "--prompt=A name")
    assert figure(output, "of the model") < figure(output, "frequencies alone") - 0.2
    assert "\nA name" in output


def test_reinforce_balances_longer():
    steps = figures(run("reinforce.py", "--updates=15"), "steps balanced")
    assert steps[-1] > 2 * steps[0]


def test_tree_network_beats_guessing():
    assert figure(run("tree_network.py", "--steps=150"), "test accuracy") > 0.45


def test_data_parallel_resumes_on_another_number_of_ranks(tmp_path):
    checkpoint = "--checkpoint", tmp_path / "digits.pt"
    first = run("data_parallel.py", "--epochs=1", *checkpoint, ranks=2)
    second = run("data_parallel.py", "--epochs=3", *checkpoint, ranks=1)
    assert re.findall(r"epoch (\d)", first + second) == ["0", "1", "2"]
    assert figures(second, "loss")[0] < figure(first, "loss") / 2
    assert figure(second, "test accuracy") > 0.9


@pytest.mark.parametrize("flags", [[], ["--elastic"]], ids=["asynchronous", "elastic"])
def test_parameter_server_ends_with_what_the_workers_learned(flags):
    output = run("parameter_server.py", "--epochs=8", *flags, ranks=3)
    assert figure(output, "before training") < 0.3
    assert figure(output, "test accuracy") > 0.8


def test_split_lstm_beats_letter_frequencies():
    output = run("split_lstm.py", "--steps=20", ranks=2)
    assert figure(output, "of the model") < figure(output, "frequencies alone") - 0.2
