import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tcore
import tnn
from tautograd.func import grad, vmap
from tnn import utils
from tnn.utils import functional_call, parametrizations, parametrize, prune


def values(tensor):
    return tensor.detach().numpy()


def with_grads(*grads):
    parameters = [tnn.Parameter(tcore.zeros(len(grad))) for grad in grads]
    for parameter, items in zip(parameters, grads, strict=True):
        parameter.grad = tcore.tensor(items)
    return parameters


@pytest.mark.parametrize("order", [1, 2, np.inf])
@pytest.mark.parametrize("limit", [2, 50])
def test_clipping_scales_all_gradients_by_one_factor(order, limit):
    parameters = with_grads([3.0, -4.0], [12.0])
    norm = np.linalg.norm([3, -4, 12], order)
    idle = tnn.Parameter(tcore.ones(1))
    assert utils.clip_grad_norm_(iter([*parameters, idle]), limit, order).item() == norm
    got = values(tcore.cat([parameter.grad for parameter in parameters]))
    assert_allclose(got, np.array([3, -4, 12]) * min(1, limit / norm), rtol=1e-6)


def test_a_nonfinite_norm_raises_on_request_and_changes_nothing():
    parameters = with_grads([np.inf], [1.0])
    with pytest.raises(RuntimeError, match="non-finite"):
        utils.clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
    utils.clip_grad_value_(parameters, 2)
    assert [parameter.grad.item() for parameter in parameters] == [2, 1]


def test_parameters_go_to_a_vector_and_back():
    layer = tnn.Linear(2, 2)
    utils.vector_to_parameters(tcore.arange(6.0), layer.parameters())
    assert layer.bias.tolist() == [4, 5]
    assert utils.parameters_to_vector(layer.parameters()).tolist() == list(range(6))
    with pytest.raises(RuntimeError, match=r"6 values.*has 5"):
        utils.vector_to_parameters(tcore.ones(5), layer.parameters())


def test_skip_init_draws_nothing():
    state = tcore.get_rng_state()
    assert utils.skip_init(tnn.Linear, 2, 3).weight.device.type == "cpu"
    assert tcore.equal(state, tcore.get_rng_state())


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", ["linear", "conv", "transposed"])
def test_a_fused_layer_computes_both(kind, bias):
    bn = tnn.BatchNorm1d(6).eval()
    for tensor in (bn.weight, bn.bias, bn.running_mean, bn.running_var):
        tnn.init.uniform_(tensor, 0.5, 2)
    if kind == "linear":
        layer, x = tnn.Linear(4, 6, bias).eval(), tcore.randn(3, 4)
        fused = utils.fuse_linear_bn_eval(layer, bn)
    else:
        make = tnn.Conv1d if kind == "conv" else tnn.ConvTranspose1d
        layer, x = make(4, 6, 2, groups=2, bias=bias).eval(), tcore.randn(3, 4, 5)
        fused = utils.fuse_conv_bn_eval(layer, bn, kind == "transposed")
    assert_allclose(values(fused(x)), values(bn(layer(x))), atol=1e-5)


class Doubled(tnn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return 2 * x

    def right_inverse(self, y):
        return y / 2


def test_a_parametrization_keeps_the_value_and_the_parameter_object():
    layer = tnn.Linear(2, 2)
    weight, before = layer.weight, layer.weight.tolist()
    parametrize.register_parametrization(layer, "weight", Doubled())
    assert layer.weight.tolist() == before and layer.parametrizations.weight.original is weight
    layer.weight = tcore.ones(2, 2)
    assert weight.tolist() == [[0.5, 0.5]] * 2
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is tnn.Linear and layer.weight is weight and weight.sum() == 4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_of_a_parametrized_module_is_independent(clone):
    layer = parametrizations.weight_norm(tnn.Linear(2, 2))
    twin = parametrize.remove_parametrizations(clone(layer), "weight")
    assert twin.weight.tolist() == layer.weight.tolist()
    assert parametrize.is_parametrized(layer) and not parametrize.is_parametrized(twin)


def test_cached_computes_once():
    step = Doubled()
    layer = parametrize.register_parametrization(tnn.Linear(2, 2), "bias", step, unsafe=True)
    with parametrize.cached():
        assert layer.bias is layer.bias
    assert layer.bias is not layer.bias and step.calls == 3


def test_transferred_parametrizations_share_their_originals():
    source = parametrizations.weight_norm(tnn.Linear(2, 2))
    target = parametrize.transfer_parametrizations_and_params(source, tnn.Linear(2, 2))
    assert target.parametrizations.weight.original1 is source.parametrizations.weight.original1
    assert target.weight.tolist() == source.weight.tolist()


@pytest.mark.parametrize("kind", ["matrix_exp", "cayley", "householder"])
@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 2)])
def test_orthogonal_weights_stay_so_and_can_be_assigned(kind, shape):
    layer = parametrizations.orthogonal(tnn.Linear(*shape), orthogonal_map=kind)
    layer(tcore.randn(shape[0])).sum().backward()
    tnn.optim.SGD(layer.parameters(), 0.5).step()
    assert_allclose(np.linalg.svd(values(layer.weight))[1], 1, atol=1e-5)
    layer.weight = target = tnn.init.orthogonal_(tcore.empty(shape[::-1]))
    assert_allclose(values(layer.weight), values(target), atol=1e-5)


@pytest.mark.parametrize("normalise", [utils.spectral_norm, parametrizations.spectral_norm])
def test_spectral_norm_converges_and_allows_two_calls_before_backward(normalise):
    tcore.manual_seed(0)
    layer = normalise(tnn.Linear(4, 3), n_power_iterations=50)
    (layer(tcore.ones(4)) + layer(tcore.ones(4))).sum().backward()
    assert np.linalg.norm(values(layer.weight), 2) == pytest.approx(1, abs=1e-4)


def test_older_state_dicts_load():
    with pytest.warns(FutureWarning):
        old = utils.weight_norm(tnn.Linear(3, 2))
    new = parametrizations.weight_norm(tnn.Linear(3, 2))
    new.load_state_dict(old.state_dict())
    assert new.weight.tolist() == old.weight.tolist()

    old, new, x = *(utils.spectral_norm(tnn.Linear(3, 2)) for _ in range(2)), tcore.ones(3)
    expected = old(x)
    state = old.state_dict() | {"weight": old.weight}
    del state["weight_v"]
    new.eval().load_state_dict(state)
    assert_allclose(values(new(x)), values(expected), atol=1e-5)


def test_pruning_accumulates_and_stops_gradients():
    layer = tnn.Linear(4, 2, bias=False)
    layer.weight.data = tcore.arange(1.0, 9).view(2, 4)
    prune.l1_unstructured(layer, "weight", 1)
    prune.ln_structured(layer, "weight", 1, 1, dim=-1)
    prune.l1_unstructured(layer, "weight", 1)
    layer(tcore.ones(4)).sum().backward()
    assert layer.weight_orig.grad.tolist() == [[0, 0, 1, 1], [0, 1, 1, 1]]
    assert prune.is_pruned(layer) and not prune.is_pruned(prune.remove(layer, "weight"))
    assert layer.weight.tolist() == [[0, 0, 3, 4], [0, 6, 7, 8]]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda m: prune.l1_unstructured(m, "weight", 1.5), ValueError),
        (lambda m: prune.l1_unstructured(m, "weight", 7), ValueError),
        (lambda m: prune.random_structured(m, "bias", 1, 0), ValueError),
        (lambda m: prune.ln_structured(m, "weight", 1, 2, 5), IndexError),
        (lambda m: prune.custom_from_mask(m, "bias", tcore.ones(9)), AssertionError),
        (lambda m: prune.remove(m, "bias"), ValueError),
        (lambda m: utils.remove_spectral_norm(m), ValueError),
        (lambda m: utils.spectral_norm(m, n_power_iterations=0), ValueError),
        (lambda m: parametrizations.orthogonal(m, "bias"), ValueError),
        (lambda m: parametrize.register_parametrization(m, "x", tnn.ReLU()), ValueError),
        (lambda m: parametrize.register_parametrization(m, "weight", tnn.Flatten(0)), ValueError),
        (lambda m: functional_call(m, {"bias": tcore.ones(9)}, tcore.ones(2)), RuntimeError),
        (lambda m: functional_call(m, {"bias": None, "weight": 1}, tcore.ones(2)), TypeError),
        (lambda m: functional_call(m, {}, tcore.ones(2), strict=True), RuntimeError),
        (lambda m: functional_call(m, [{"bias": None}] * 2, tcore.ones(2)), ValueError),
        (lambda m: utils.stack_module_state([m, tnn.Linear(2, 3).eval()]), RuntimeError),
    ],
)
def test_bad_input_raises_and_leaves_the_module_alone(call, error):
    layer = tnn.Linear(2, 3)
    before = [(name, id(parameter)) for name, parameter in layer.named_parameters()]
    with pytest.raises(error):
        call(layer)
    assert [(name, id(parameter)) for name, parameter in layer.named_parameters()] == before


def test_per_sample_gradients_equal_a_loop():
    model = tnn.Sequential(
        tnn.Linear(3, 4), tnn.Tanh(), parametrizations.weight_norm(tnn.Linear(4, 1))
    )
    x = tcore.randn(5, 3)
    tensors = {name: parameter.detach() for name, parameter in model.named_parameters()}
    each = vmap(grad(lambda p, row: functional_call(model, p, row).sum()), (None, 0))(tensors, x)
    for index, row in enumerate(x):
        model.zero_grad()
        model(row).backward()
        for name, parameter in model.named_parameters():
            assert_allclose(values(each[name][index]), values(parameter.grad), atol=1e-5)


def test_an_ensemble_runs_under_vmap():
    models = [tnn.Sequential(tnn.Linear(3, 2), tnn.BatchNorm1d(2)).eval() for _ in range(4)]
    x, base = tcore.randn(5, 3), copy.deepcopy(models[0]).to("meta")
    got = vmap(lambda *state: functional_call(base, state, x))(*utils.stack_module_state(models))
    assert_allclose(values(got), [values(model(x)) for model in models], atol=1e-5)


def test_tied_weights_are_replaced_together():
    model = tnn.Sequential(tnn.Linear(1, 1, bias=False), tnn.Linear(1, 1, bias=False))
    model[1].weight = tnn.init.ones_(model[0].weight)
    given, x = {"0.weight": tcore.full((1, 1), 3.0)}, tcore.ones(1)
    assert functional_call(model, given, x).item() == 9
    assert functional_call(model, given, x, tie_weights=False).item() == 3
    with pytest.raises(ValueError, match="tied"):
        functional_call(model, given | {"1.weight": tcore.ones(1, 1)}, x)


def test_summary_counts_and_leaves_the_model_and_the_seed_alone():
    shared = tnn.Linear(4, 4).requires_grad_(False)
    model = tnn.Sequential(
        tnn.Conv1d(1, 2, 3), tnn.BatchNorm1d(2), tnn.Flatten(), tnn.Dropout(), shared, shared
    )
    before, seed = copy.deepcopy(model.state_dict()), tcore.get_rng_state()
    report = tnn.summary(model, tcore.ones(10, 1, 4))
    assert (report.parameters, report.trainable) == (8 + 4 + 20, 12)
    assert report.state_bytes == 4 * (32 + 4) + 8
    assert [layer.output_bytes for layer in report.layers] == [0, 160, 160, 0, 160, 320]
    assert "(10, 4) [2 calls]" in str(report)
    assert all(tcore.equal(before[key], value) for key, value in model.state_dict().items())
    assert tcore.equal(seed, tcore.get_rng_state()) and not shared._forward_hooks


def test_summary_needs_no_memory_and_names_a_layer_that_fails():
    model = tnn.Sequential(tnn.Linear(8, 2))
    assert tnn.summary(model, tcore.empty(2**40, 8, device="meta")).output_bytes == 2**43
    with pytest.raises(RuntimeError, match=r"(?s)\(3, 7\).*in Sequential\.0"):
        tnn.summary(model, tcore.ones(3, 7))


def test_summary_shapes_only_its_copy_of_a_lazy_module():
    layer = tnn.LazyLinear(2)
    assert tnn.summary(layer, tcore.ones(5)).parameters == 12
    assert layer.has_uninitialized_params() and layer(tcore.ones(3)).shape == (2,)


def test_a_global_backward_hook_of_the_older_kind_sees_the_last_op():
    seen = []
    with tnn.modules.module.register_module_backward_hook(lambda m, i, o: seen.append(o[0])):
        tnn.Tanh()(tcore.ones(2, requires_grad=True)).sum().backward()
    assert [grad.tolist() for grad in seen] == [[1, 1]]


@pytest.mark.parametrize("name", ["attention", "utils"])
def test_a_subpackage_is_not_hidden_by_a_file_of_layers(name):
    assert name not in tnn.modules.__all__
    assert getattr(tnn, name).__name__ == f"tnn.{name}"
