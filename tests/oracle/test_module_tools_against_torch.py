"""Each case runs one program on both libraries from one seed, and compares what it returns."""

import types

import pytest
import torch
import torch.nn.utils.prune
from numpy.testing import assert_allclose

import tcore
import tnn

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

OURS = types.SimpleNamespace(core=tcore, nn=tnn, utils=tnn.utils)
THEIRS = types.SimpleNamespace(core=torch, nn=torch.nn, utils=torch.nn.utils)


def compare(program):
    results = []
    for library in (OURS, THEIRS):
        library.core.manual_seed(3)
        results.append(program(library))
    assert list(results[0]) == list(results[1])
    for key, ours in results[0].items():
        theirs = results[1][key].detach().numpy()
        assert_allclose(ours.detach().numpy(), theirs, 1e-8, 1e-10, err_msg=key, strict=True)


def trained(t, layer):
    """The state and output after three steps of gradient descent."""
    conv = layer.weight.dim() == 3
    size = (2, layer.in_channels, 5) if conv else (2, layer.in_features)
    x = t.core.rand(size, dtype=t.core.float64)
    for _ in range(3):
        layer.zero_grad()
        layer(x).sin().sum().backward()
        with t.core.no_grad():
            for parameter in layer.parameters():
                parameter -= 0.1 * parameter.grad
    return {**layer.state_dict(), "output": layer.eval()(x)}


LAYERS = {
    "wide": lambda nn: nn.Linear(5, 3),
    "tall": lambda nn: nn.Linear(3, 5),
    "square": lambda nn: nn.Linear(4, 4),
    "conv": lambda nn: nn.Conv1d(4, 3, 2),
}
TOOLS = {
    "weight_norm": lambda u, m: u.weight_norm(m),
    "weight_norm whole": lambda u, m: u.weight_norm(m, dim=None),
    "weight_norm removed": lambda u, m: u.remove_weight_norm(u.weight_norm(m, dim=1)),
    "spectral_norm": lambda u, m: u.spectral_norm(m, n_power_iterations=2, dim=1),
    "spectral_norm removed": lambda u, m: u.remove_spectral_norm(u.spectral_norm(m)),
    "new weight_norm": lambda u, m: u.parametrizations.weight_norm(m, dim=1),
    "new weight_norm of bias": lambda u, m: u.parametrizations.weight_norm(m, "bias"),
    "new spectral_norm": lambda u, m: u.parametrizations.spectral_norm(m),
    "new spectral_norm of bias": lambda u, m: u.parametrizations.spectral_norm(m, "bias"),
    "chained and removed": lambda u, m: u.parametrize.remove_parametrizations(
        u.parametrizations.spectral_norm(u.parametrizations.weight_norm(m)), "weight"
    ),
    **{
        f"orthogonal {kind} {flag}": lambda u, m, kind=kind, flag=flag: (
            u.parametrizations.orthogonal(m, orthogonal_map=kind, use_trivialization=flag)
        )
        for kind in (None, "cayley", "matrix_exp", "householder")
        for flag in (True, False)
    },
    "prune l1 twice": lambda u, m: u.prune.l1_unstructured(
        u.prune.l1_unstructured(m, "weight", 0.3), "weight", 0.5
    ),
    "prune at random": lambda u, m: u.prune.random_unstructured(
        u.prune.random_structured(m, "weight", 1, 0), "weight", 3
    ),
    "prune slices twice": lambda u, m: u.prune.ln_structured(
        u.prune.ln_structured(m, "weight", 1, 1, 1), "weight", 0.5, 2, 1
    ),
    "prune removed": lambda u, m: u.prune.remove(u.prune.l1_unstructured(m, "bias", 1), "bias"),
    "prune globally": lambda u, m: (
        u.prune.global_unstructured(
            [(u.prune.l1_unstructured(m, "weight", 2), "weight"), (m, "bias")],
            u.prune.L1Unstructured,
            amount=0.4,
        )
        or m
    ),
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("tool", TOOLS)
def test_a_reweighted_layer_trains_alike(tool, layer):
    def program(t):
        module = LAYERS[layer](t.nn).double()
        for parameter in module.parameters():
            t.nn.init.uniform_(parameter, -1, 1)
        return trained(t, TOOLS[tool](t.utils, module))

    compare(program)


@pytest.mark.parametrize("order", [1, 2, 3.5, "inf"])
@pytest.mark.parametrize("limit", [0.5, 100])
def test_clipping(order, limit):
    def program(t):
        layer = t.nn.Linear(3, 4).double()
        for parameter in layer.parameters():
            parameter.grad = t.core.rand_like(parameter) - 0.5
        total = t.utils.clip_grad_norm_(layer.parameters(), limit, order)
        t.utils.clip_grad_value_(layer.bias, 0.1)
        return {"total": total, "weight": layer.weight.grad, "bias": layer.bias.grad}

    compare(program)


@pytest.mark.parametrize("part", ["input", "weight"])
def test_convolution_gradients(part):
    def program(t):
        shapes = (2, 4, 7, 6), (6, 2, 3, 2), (2, 6, 4, 4)
        x, w, grad = (t.core.rand(shape, dtype=t.core.float64) for shape in shapes)
        given = (x.shape, w) if part == "input" else (x, w.shape)
        return {part: getattr(t.nn.grad, f"conv2d_{part}")(*given, grad, 2, 1, 1, 2)}

    compare(program)


@pytest.mark.parametrize(
    "name", ["Module", "Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict"]
)
def test_modules_have_the_public_methods(name):
    wanted = {n for n in dir(getattr(torch.nn, name)) if n[0] != "_" or n.endswith("__")}
    assert wanted - set(dir(getattr(tnn, name))) <= {"compile", "ipu", "mtia", "xpu"}


def test_init_has_every_function():
    assert set(torch.nn.init.__all__) <= set(dir(tnn.init))
