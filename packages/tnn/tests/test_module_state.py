import copy

import pytest

import tcore
import tnn


class Tagged(tnn.Module):
    tag = None

    def get_extra_state(self):
        return self.tag

    def set_extra_state(self, state):
        self.tag = state


def model():
    return tnn.Sequential(tnn.Linear(2, 3), tnn.BatchNorm1d(3, affine=False), Tagged())


def test_state_dict_has_paths_versions_and_shared_detached_tensors():
    net = model()
    state = net.state_dict()
    assert list(state) == [
        *("0.weight", "0.bias", "1.running_mean", "1.running_var", "1.num_batches_tracked"),
        "2._extra_state",
    ]
    assert {k: v["version"] for k, v in state._metadata.items()} == {"": 1, "0": 1, "1": 2, "2": 1}
    state["0.bias"].zero_()
    assert net[0].bias.tolist() == [0, 0, 0] and not state["0.bias"].requires_grad
    assert net.state_dict(keep_vars=True, prefix="a.")["a.0.bias"] is net[0].bias


def test_loading_copies_values_and_extra_state_into_the_same_parameters():
    source, target = model().double(), model()
    source[2].tag, weight = {"epoch": 3}, target[0].weight
    assert repr(target.load_state_dict(source.state_dict())) == "<All keys matched successfully>"
    assert target[0].weight is weight and weight.dtype == tcore.float32
    assert weight.tolist() == source[0].weight.tolist() and target[2].tag == {"epoch": 3}


def test_one_error_lists_every_problem():
    state = model().state_dict()
    del state["0.bias"], state["2._extra_state"]
    state.update({"0.weight": tcore.ones(3, 7), "1.running_var": 1, "9.x": 0, "0.bias.x": 0})
    with pytest.raises(RuntimeError) as caught:
        model().load_state_dict(state)
    assert str(caught.value).splitlines()[1:] == [
        "  Missing key(s): '0.bias', '2._extra_state'",
        "  Unexpected key(s): '9.x', '0.bias.x'",
        "  size mismatch for 0.weight: the state dict has (3, 7) and the module has (3, 2)",
        "  1.running_var: expected a tensor, got int",
    ]


def test_lenient_loading_reports_keys_but_still_refuses_shapes():
    layer = tnn.Linear(2, 2)
    assert layer.load_state_dict({"x": 1}, strict=False) == (["weight", "bias"], ["x"])
    with pytest.raises(RuntimeError, match="size mismatch for bias"):
        layer.load_state_dict({"bias": tcore.ones(1)}, strict=False)
    with pytest.raises(TypeError):
        layer.load_state_dict([])


def test_assign_adopts_tensors_and_keeps_requires_grad():
    state = model().double().state_dict()
    with tcore.device("meta"):
        net = model()
    net[0].bias.requires_grad_(False)
    with pytest.warns(UserWarning, match="stays empty"):
        net.load_state_dict(state)
    net.load_state_dict(state, assign=True)
    assert net[0].weight.data_ptr() == state["0.weight"].data_ptr()
    assert net[1].running_mean is state["1.running_mean"]
    assert (net[0].weight.requires_grad, net[0].bias.requires_grad) == (True, False)


def test_batch_norm_checkpoint_without_a_version_needs_no_count():
    norm = tnn.BatchNorm1d(2)
    state = norm.state_dict()
    del state["num_batches_tracked"]
    assert norm.load_state_dict(dict(state)) == ([], [])
    assert norm.load_state_dict(state, strict=False).missing_keys == ["num_batches_tracked"]


def test_hooks_can_rename_keys_on_the_way_out_and_in():
    def to_old(module, state, prefix, metadata):
        state[prefix + "beta"] = state.pop(prefix + "bias")

    def from_old(module, state, prefix, *reports):
        module.loaded = True
        state[prefix + "bias"] = state.pop(prefix + "beta")

    net, seen = tnn.Sequential(tnn.Linear(1, 1)), []
    net[0].register_state_dict_pre_hook(lambda module, prefix, keep_vars: seen.append(prefix))
    net[0].register_state_dict_post_hook(to_old)
    net[0].register_load_state_dict_pre_hook(from_old)
    net.register_load_state_dict_post_hook(lambda module, keys: keys.unexpected_keys.clear())
    state, twin = net.state_dict(), copy.deepcopy(net)
    assert twin.load_state_dict(state | {"stray": 0}) == ([], [])
    assert (list(state), seen) == (["0.weight", "0.beta"], ["0."])
    assert twin[0].loaded and not hasattr(net[0], "loaded")
