"""The expected numbers were recorded from PyTorch 2.13 with the same seed."""

import numpy as np
import pytest

import tcore
import tnn


def fingerprint(tensors):
    values = np.concatenate([tensor.detach().numpy().ravel() for tensor in tensors])
    return values @ np.sin(np.arange(values.size) + 1)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: tnn.Linear(20, 3), 0.38579),
        (lambda: tnn.Conv2d(4, 6, 3, groups=2), 0.61899),
        (lambda: tnn.Embedding(9, 5, padding_idx=1), -3.62439),
        (lambda: tnn.MultiheadAttention(4, 2, add_bias_kv=True), 1.44641),
        (lambda: tnn.MultiheadAttention(4, 2, kdim=3), 1.17461),
    ],
)
def test_layers_start_with_the_weights_of_pytorch(build, expected):
    tcore.manual_seed(0)
    assert fingerprint(build().parameters()) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("xavier_uniform_", {}, 0.54326),
        ("xavier_normal_", {}, -0.59069),
        ("kaiming_uniform_", {}, 0.7113),
        ("orthogonal_", {}, 0.23953),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "relu"}, -0.91509),
        ("trunc_normal_", {"a": -1, "b": 0.5}, 0.29714),
        ("trunc_normal_", {"std": 0.5, "a": 0.5, "b": 1.5}, 1.31171),
        ("sparse_", {"sparsity": 0.5}, -0.00061),
    ],
)
def test_initialisers_draw_the_values_of_pytorch(name, options, expected):
    tcore.manual_seed(0)
    weight = tnn.Parameter(tcore.empty(5, 7))
    assert getattr(tnn.init, name)(weight, **options) is weight
    assert fingerprint([weight]) == pytest.approx(expected, abs=2e-5)


def test_dirac_weight_makes_a_convolution_the_identity():
    conv = tnn.Conv1d(4, 4, 3, padding=1, groups=2, bias=False)
    tnn.init.dirac_(conv.weight, groups=2)
    x = tcore.arange(20.0).view(1, 4, 5)
    assert conv(x).tolist() == x.tolist()


def test_patching_an_initialiser_skips_it(monkeypatch):
    monkeypatch.setattr(tnn.init, "kaiming_uniform_", lambda tensor, a: tnn.init.zeros_(tensor))
    assert not tnn.Linear(3, 3).weight.any()
