"""What a frozen module owns, shares and writes, and whole models."""

import copy
import io
import os
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tautograd
import tcore
import tnn
import tnn.functional as F
from tcore.testing import assert_close

DATA = Path(__file__).parent / "data"


def frozen(model, *example, **options):
    return tnn.jit.freeze(tnn.jit.trace(model.eval(), example, check_trace=False), **options)


def ops_of(module):
    return [node.op.name for node in module.graph.nodes() if not node.op.is_primitive]


def reloaded(module):
    tnn.jit.save(module, file := io.BytesIO())
    return tnn.jit.load(io.BytesIO(file.getvalue()))


@pytest.fixture(autouse=True)
def _seed():
    tcore.manual_seed(0)


def conv_norm(inputs, outputs, size, stride=1, groups=1):
    norm = tnn.BatchNorm2d(outputs)
    norm.running_mean.normal_(0, 0.2), norm.running_var.uniform_(0.5, 2)
    return tnn.Sequential(tnn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups), norm)


class Residual(tnn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = conv_norm(inputs, outputs, 3), conv_norm(outputs, outputs, 3)
        self.skip = conv_norm(inputs, outputs, 1) if inputs != outputs else tnn.Identity()

    def forward(self, x):
        y = self.second(self.first(x).relu_())
        y += self.skip(x)
        return y.relu_()


def network():
    return tnn.Sequential(
        *(conv_norm(3, 16, 5), tnn.ReLU(True), tnn.MaxPool2d(2), Residual(16, 32)),
        *(Residual(32, 32), conv_norm(32, 32, 3, 2, 32), tnn.AdaptiveAvgPool2d(2), tnn.Flatten()),
        *(tnn.Dropout(), tnn.Linear(128, 5)),
    ).eval()


class Language(tnn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = tnn.Embedding(30, 16), tnn.Linear(16, 30)
        self.head.weight = self.embed.weight
        self.block = tnn.TransformerEncoderLayer(16, 2, 40, 0.1, "gelu", 1e-5, True, True)
        self.rnn = tnn.GRU(16, 16, batch_first=True)

    def forward(self, ids):
        x = self.embed(ids) + tcore.arange(ids.shape[1])[:, None] / 10
        return self.head(self.rnn(self.block(x))[0])


def test_a_residual_network_becomes_one_op_a_layer():
    model = network()
    fast = frozen(model, tcore.randn(2, 3, 32, 32))
    assert ops_of(fast) == [
        *("_packed_convolution", "max_pool2d", *["_packed_convolution"] * 6),
        *("adaptive_avg_pool2d", "flatten", "_packed_linear"),
    ]
    assert not fast.state_dict() and not fast.training
    for each in (fast, reloaded(fast), copy.deepcopy(fast), tnn.jit.freeze(fast)):
        for shape in [(1, 3, 32, 32), (5, 3, 19, 41)]:
            x = tcore.randn(shape)
            assert_close(each(x), model(x))
            assert tcore.equal(each(x), fast(x))


def test_a_language_model_at_other_lengths():
    model = Language()
    fast = reloaded(frozen(model, tcore.randint(30, (2, 7))))
    assert ops_of(fast).count("_packed_linear") == 5
    for shape in [(1, 1), (3, 20)]:
        ids = tcore.randint(30, shape)
        assert_close(fast(ids), model(ids))


def test_a_kept_file_still_runs():
    fast = tnn.jit.load(DATA / "frozen-1.pt")
    kept = tcore.load(DATA / "frozen-1-results.pt")
    assert {"_packed_convolution", "_packed_linear"} <= set(ops_of(fast))
    assert_close(fast(kept["input"]), kept["eager"])


@pytest.mark.parametrize(
    ("make", "x"), [(network, tcore.ones(2, 3, 16, 16)), (Language, tcore.ones(2, 3).long())]
)
def test_later_writes_to_the_original_change_nothing(make, x):
    model = make().eval()
    traced = tnn.jit.trace(model, x)
    text, fast = str(traced.graph), tnn.jit.freeze(traced)
    assert str(traced.graph) == text
    before = fast(x)
    for tensor in model.state_dict().values():
        tensor.numpy()[...] = 7
    assert tcore.equal(fast(x), before)


def test_threads_share_one_module_and_results_are_never_reused():
    fast = frozen(network(), tcore.randn(1, 3, 32, 32))
    inputs = [tcore.randn(1 + i % 3, 3, 32, 32) for i in range(24)]
    expected = [fast(x).clone() for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(tcore.equal, list(pool.map(fast, inputs)), expected))


class Program(tnn.Module):
    def __init__(self, body):
        super().__init__()
        self.body, self.conv, self.linear = body, tnn.Conv2d(4, 4, 3, padding=1), tnn.Linear(4, 4)
        self.register_buffer("total", tcore.zeros(2, 4))
        self.register_buffer("row", self.total[1])

    def forward(self, x):
        return self.body(self, x)


def write_through_a_flat_view(m, x):
    y = m.conv(x).relu()
    y.flatten(1).add_(1)
    return y


def write_after_a_reshape(m, x):
    y = m.conv(x)
    z = y.reshape(len(y), -1)
    y.mul_(2)
    return z


def write_to_the_input_before_the_sum(m, x):
    y = m.conv(x)
    x.mul_(2)
    return y + x


def add_into_the_input(m, x):
    x += m.linear(x)
    return x


def write_under_an_earlier_view(m, x):
    y = m.conv(x)
    first = y[0]
    y.relu_()
    return first


def write_through_dropout(m, x):
    y = m.linear(x)
    F.dropout(y, training=False).relu_()
    return y


def write_to_a_computed_constant(m, x):
    scale = m.linear.bias * 2
    scale += x.mean()
    return m.linear(x) * scale


def write_to_a_weight(m, x):
    m.linear.weight[0].mul_(2)
    return m.linear(x)


def count_in_overlapping_buffers(m, x):
    m.total.add_(1)
    return m.linear(x) + m.row


PROGRAMS = [
    *(write_through_a_flat_view, write_after_a_reshape, write_to_the_input_before_the_sum),
    *(add_into_the_input, write_under_an_earlier_view, write_through_dropout),
    *(write_to_a_computed_constant, write_to_a_weight, count_in_overlapping_buffers),
    lambda m, x: m.conv(x).as_strided((5, 3), (7, 2)),
    lambda m, x: m.conv(x).view(tcore.float32).view(-1),
    lambda m, x: F.dropout(m.conv(x), 0.5) + tcore.randn_like(m.conv(x)),
    lambda m, x: ((y := m.conv(x)), y[0], y.flatten()),
    lambda m, x: (m.conv(x), m.conv(x), m.linear.bias + 1),
    lambda m, x: m.conv(x).view_as(x.flatten()),
]


def sharing(tensors):
    addresses = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    return [addresses.index(address) for address in addresses]


def assert_acts_alike(model, x):
    fast = frozen(copy.deepcopy(model), x.clone())
    model(x.clone())  # as tracing did
    for layout in (tcore.contiguous_format, tcore.channels_last):
        seen = []
        for each in (fast, model):
            tcore.manual_seed(1)
            given = x.clone(memory_format=layout)
            try:
                results = each(given)
            except RuntimeError:
                assert layout == tcore.channels_last
                break
            tensors = [given, *(results if isinstance(results, tuple) else [results])]
            seen.append(([t.clone() for t in tensors], sharing(tensors)))
            for tensor in tensors:
                tensor.fill_(9)
        else:
            assert_close(seen[0][0], seen[1][0], atol=1e-4, rtol=1e-4)
            assert seen[0][1] == seen[1][1]


@pytest.mark.filterwarnings("ignore::tnn.jit.TracerWarning")
@pytest.mark.parametrize("body", PROGRAMS)
def test_writes_and_views_act_as_in_eager_mode(body):
    assert_acts_alike(Program(body).requires_grad_(False), tcore.randn(2, 4, 4, 4))


STEPS = [
    *[lambda m, a, b: m.conv(a), lambda m, a, b: m.linear(a)] * 3,
    *(lambda m, a, b: a + b, lambda m, a, b: a.add_(b), lambda m, a, b: a.mul_(0.5)),
    *(lambda m, a, b: a.relu(), lambda m, a, b: a.relu_(), lambda m, a, b: a * m.linear.bias),
    *(lambda m, a, b: a.transpose(1, 3), lambda m, a, b: a.contiguous()),
    *(lambda m, a, b: a.reshape(2, -1).view(2, 4, 4, 4), lambda m, a, b: a[:]),
]


@pytest.mark.parametrize("seed", range(200))
def test_random_programs_act_as_in_eager_mode(seed):
    def body(m, x):
        draw, values = random.Random(seed), [x]
        for _ in range(8):
            a = values[-1] if draw.random() < 0.6 else draw.choice(values)
            values.append(draw.choice(STEPS)(m, a, draw.choice(values)))
        return (values[-1], draw.choice(values))[: draw.choice([1, 1, 2])]

    assert_acts_alike(Program(body).requires_grad_(False), tcore.randn(2, 4, 4, 4))


def test_a_returned_weight_is_a_copy():
    model = Program(lambda m, x: (m.linear.weight[0], m.linear.bias))
    fast = frozen(model, x := tcore.ones(1))
    for result in fast(x):
        result.zero_()
    assert_close(fast(x), model(x))


def test_written_buffers_are_the_copy_s_own_and_are_saved():
    model, x = Program(count_in_overlapping_buffers), tcore.ones(4)
    fast = reloaded(frozen(model, x))
    assert list(fast.state_dict()) == ["total", "row"]
    fast(x), fast(x)
    assert fast.row.tolist() == [3] * 4 and model.row.tolist() == [1] * 4


def test_preserved_attributes_and_methods():
    model, x = Program(lambda m, x: m.linear(m.conv(x))).eval(), tcore.randn(1, 4, 4, 4)
    model.features = lambda x: model.conv(x)
    traced = tnn.jit.trace_module(model, {"forward": x, "features": x})
    assert not tnn.jit.freeze(traced).has_method("features")
    fast = tnn.jit.freeze(traced, ["linear", "features"])
    assert list(fast.state_dict()) == ["linear.weight", "linear.bias"]
    assert_close(fast.features(x), model.conv(x))
    fast.linear.weight.zero_()
    assert_close(fast(x), model.linear.bias.expand(1, 4, 4, 4))
    assert model.linear.weight.any()


def test_gradients_reach_the_input():
    model, x = network(), tcore.randn(2, 3, 16, 16, requires_grad=True)
    with tcore.inference_mode():
        fast = frozen(model, x.detach())
    assert not fast(x.detach()).requires_grad
    assert_close(*(tautograd.grad(each(x).sum(), x) for each in (fast, model)))


def test_autocast_around_a_call_leaves_packed_layers_in_float32():
    fast = frozen(tnn.Linear(4, 4), x := tcore.ones(2, 4))
    with tcore.autocast("cpu"):
        found = fast(x.bfloat16())
    assert tcore.equal(found, fast(x))


def test_a_custom_backward_is_dropped_with_a_warning():
    class Double(tautograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)

    model = Program(lambda m, x: Double.apply(m.linear(x)))
    with pytest.warns(tnn.jit.TracerWarning, match="Double") as caught:
        fast = frozen(model, x := tcore.ones(4))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert_close(reloaded(fast)(x), model(x))


def test_bad_calls_name_the_cause():
    layer, x = tnn.Linear(4, 2), tcore.ones(4)
    with pytest.raises(RuntimeError, match="expected a traced module, got a Linear"):
        tnn.jit.freeze(layer)
    with pytest.raises(RuntimeError, match="training mode"):
        tnn.jit.freeze(tnn.jit.trace(layer, x))
    fast = tnn.jit.optimize_for_inference(tnn.jit.trace(layer, x))
    with pytest.raises(RuntimeError, match="has no graph"):
        tnn.jit.freeze(tnn.jit.script(layer.eval()))
    with pytest.raises(RuntimeError, match="cannot preserve 'wait'"):
        frozen(layer, x, preserved_attrs=["wait"])
    with pytest.raises(RuntimeError, match=r"takes 4 features(.|\n)*traced at"):
        fast(tcore.ones(5))


@pytest.mark.parametrize("isa", tcore.backends.cpu.available_isas())
def test_one_file_runs_on_every_instruction_set(isa):
    code = (
        "import sys, tcore, tnn; kept = tcore.load(sys.argv[2]);"
        "tcore.testing.assert_close(tnn.jit.load(sys.argv[1])(kept['input']), kept['eager'])"
    )
    command = [sys.executable, "-c", code, DATA / "frozen-1.pt", DATA / "frozen-1-results.pt"]
    subprocess.run(command, env=os.environ | {"TCORE_CPU": isa}, check=True, timeout=120)
