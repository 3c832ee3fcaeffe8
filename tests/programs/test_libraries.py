"""Run with `python -m tcore.compat -m pytest tests/programs`, where PyTorch is not installed."""

import json
from pathlib import Path

import pytest
import torch
from digests import differences, digest
from library_cases import GROUPS, cases_of, run

import tcore


def test_torch_is_tcore():
    assert torch.Tensor is tcore.Tensor


@pytest.mark.parametrize(("group", "name"), [(g, name) for g in GROUPS for name in cases_of(g)])
def test_result_is_the_one_recorded_from_pytorch(group, name):
    recorded = json.loads((Path(__file__).with_name("recorded") / f"{group}.json").read_text())
    assert list(differences(digest(run(cases_of(group)[name])), recorded[name])) == []
