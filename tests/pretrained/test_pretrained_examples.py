"""The examples that use real weights, run as a user would run them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

import tcore
import thub


def run(example, *args):
    command = [sys.executable, Path(__file__).parents[2] / "examples" / example, *args]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_classify(tmp_path):
    Image.fromarray(skimage.data.chelsea()).save(tmp_path / "cat.png")
    assert run("classify.py", tmp_path / "cat.png").splitlines()[0].endswith("Egyptian cat")


def test_generate():
    text = run("generate.py", "The meaning of life is", "--tokens=8", "--temperature=0")
    assert text == "The meaning of life is to be understood as a whole, and\n"


def test_finetune_learns_and_leaves_frozen_layers_alone(tmp_path):
    """Crops of three photographs: an easy task, which shows only that the example works."""
    rng, names = np.random.default_rng(0), ["astronaut", "chelsea", "coffee"]
    for name in names:
        (folder := tmp_path / "pictures" / name).mkdir(parents=True)
        photograph = getattr(skimage.data, name)()
        for index, (top, left) in enumerate(rng.integers(100, size=(15, 2))):
            crop = photograph[top : top + 200, left : left + 200]
            Image.fromarray(crop).save(folder / f"{index}.jpg")
    out = tmp_path / "model"
    assert "right on 9 of 9" in run("finetune.py", tmp_path / "pictures", "--out", out)
    answer = run("classify.py", folder / "0.jpg", "--repo", out, "--source=local")
    assert answer.splitlines()[0].endswith("coffee")
    before = thub.load("timm/resnet18.a1_in1k", "resnet").state_dict()
    after = thub.load(out, "resnet", source="local").state_dict()
    changed = {key.split(".")[0] for key in after if not tcore.equal(before[key], after[key])}
    assert changed == {"layer3", "layer4", "fc"}
