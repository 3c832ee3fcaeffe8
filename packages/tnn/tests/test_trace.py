"""A traced graph computes what the code does, at other sizes too."""

import copy
import io
import math
import pickle
import random
import threading
import warnings
from collections import namedtuple

import pytest

import tautograd
import tcore
import tnn
from tcore.testing import assert_close
from tnn import functional as F
from tnn import jit

pytestmark = pytest.mark.filterwarnings("error::tnn.jit.TracerWarning")


def kinds(traced):
    return [node.kind().removeprefix("aten::") for node in traced.graph.nodes()]


def reloaded(traced):
    jit.save(traced, file := io.BytesIO())
    return jit.load(io.BytesIO(file.getvalue()))


def assigned(x):
    y = x.new_zeros(x.size(0), 6)
    y[:, 1:5] = x
    y[-1] = 2
    y[y > 1] = -1
    y[..., [0, 2]] += x[:, :2]
    return y


def fresh_total(x):
    total = tcore.tensor([1.0, 2.0, 3.0, 4.0])
    total += x.sum(0)
    return total


SIZED = {
    "size equal to a constant": lambda x: x.view(x.size(0), 2, 2).transpose(0, 1),
    "len": lambda x: x.view(len(x), -1) / len(x),
    "arithmetic": lambda x: x[: x.shape[0] // 2 + 1] * x.size(0) ** -0.5,
    "reflected": lambda x: (1 - x) / (2 * x.numel()) + 2**x,
    "factories": lambda x: tcore.arange(x.size(0))[:, None] + tcore.ones(x.shape),
    "sliced shape": lambda x: x.reshape(*x.shape[:-1], 2, 2).new_ones(x.shape[:1] + (3,)),  # noqa: RUF005
    "tensor of sizes": lambda x: tcore.tensor([x.size(0), 1]) + tcore.tensor(x.shape),
    "Size.numel": lambda x: x.view(x.shape.numel()) + tcore.numel(x),
    "broadcast_shapes": lambda x: x[:1].expand(tcore.broadcast_shapes(x.shape, (1, 4))),
    "math.prod": lambda x: x.view(math.prod(x.shape)),
    "math.sqrt of a fixed size": lambda x: x / math.sqrt(x.size(-1)),
    "returned size": lambda x: (x.size(0), x + 1),
    "size by values": lambda x: tcore.ones(x[x > 0].size(0)),
    "assignment": assigned,
    "written constant": fresh_total,
    "properties": lambda x: x.T.mT.data.real + x.type(tcore.float64),
    "deepcopy": lambda x: copy.deepcopy(x).add_(1) + x,
    "Parameter": lambda x: tnn.Parameter(x * 2).detach() + 1,
    "new": lambda x: x.new_tensor([1.0]) + x.new(x) + tcore.as_tensor(x, dtype=tcore.float64),
    "out": lambda x: tcore.add(x, 1, out=tcore.empty_like(x)),
    "named results": lambda x: x.max(1).indices + x.sort(dim=0)[1][:, 0],
    "einsum": lambda x: tcore.einsum("ij,kj->ik", x, x),
    "interpolate": lambda x: F.interpolate(x.T[None], scale_factor=1.5, mode="linear"),
    "pad": lambda x: F.pad(x, (0, 0, 0, -x.size(0) % 4)),
    "printing": lambda x: x + len(f"{x.dtype}") * bool(repr(x)),
    "mask of constants": lambda x: x + tcore.ones(2).mul_(2).sum().item(),
}


@pytest.mark.parametrize("function", SIZED.values(), ids=SIZED)
def test_sizes_stay_symbolic(function):
    traced = jit.trace(function, tcore.randn(2, 4))
    for runner in traced, reloaded(traced), jit.trace(traced, tcore.randn(2, 4)):
        for batch in 2, 5, 5, 3:
            x = tcore.randn(batch, 4)
            assert_close(runner(x), function(x))


LAYERS = {
    "attention": (lambda: tnn.TransformerEncoderLayer(8, 2, 8), (2, 2, 8), (5, 3, 8)),
    "lstm": (lambda: tnn.LSTM(3, 4, 2, bidirectional=True), (2, 2, 3), (5, 3, 3)),
    "gru cell": (lambda: tnn.GRUCell(3, 4), (2, 3), (5, 3)),
    "instance norm": (lambda: tnn.InstanceNorm1d(2), (2, 2, 3), (3, 2, 5)),
    "response norm": (lambda: tnn.LocalResponseNorm(2), (2, 2, 3), (3, 2, 5)),
    "adaptive pool": (lambda: tnn.AdaptiveAvgPool2d((None, 2)), (2, 2, 3, 4), (3, 2, 5, 6)),
    "transposed": (lambda: tnn.ConvTranspose1d(2, 2, 3, 2), (2, 2, 3), (3, 2, 5)),
    "weight norm": (lambda: tnn.utils.parametrizations.weight_norm(tnn.Linear(2, 2)), (2,), (3, 2)),
}


@pytest.mark.parametrize(("make", "example", "other"), LAYERS.values(), ids=LAYERS)
def test_layers_run_at_other_sizes(make, example, other):
    layer, x = make().eval(), tcore.randn(other)
    assert_close(reloaded(jit.trace(layer, tcore.randn(example)))(x), layer(x))


def test_the_graph_reads_as_ops_with_their_lines():
    traced = jit.trace(tnn.Sequential(tnn.Linear(2, 3), tnn.ReLU()), tcore.ones(1, 2))
    assert kinds(traced) == ["linear", "relu"]
    assert "%0: float32[1, 3] = aten::linear(%input, %0.weight, %0.bias)" in str(traced.graph)
    assert "_1 = ops.relu(_0)" in traced.code


def test_dead_and_repeated_ops_go():
    def function(x):
        x.exp()
        return x.sin() + x.sin() + (x + 1) * (x + 1.0)

    assert sorted(kinds(jit.trace(function, tcore.ones(2)))) == [*["add"] * 4, "mul", "sin"]


def test_random_ops_are_neither_merged_nor_dropped():
    def function(x):
        tcore.rand(3)
        return F.dropout(x) - F.dropout(x), tcore.randn_like(x) - tcore.randn_like(x)

    traced, results = jit.trace(function, tcore.ones(20)), []
    for runner in function, traced:
        tcore.manual_seed(0)
        results.append(runner(tcore.ones(20)))
    assert_close(*results)


STEPS = [
    *(lambda a, b: a + b, lambda a, b: a.sin(), lambda a, b: a * 2, lambda a, b: a.clone()),
    *(lambda a, b: a.t(), lambda a, b: a.detach(), lambda a, b: a.contiguous()),
    *(lambda a, b: a.data, lambda a, b: a.to(a.dtype), lambda a, b: a.reshape(4).view(2, 2)),
    lambda a, b: a.view(tcore.int32).view(tcore.float32),
    lambda a, b: tcore.einsum("ij->ji", a),
    lambda a, b: F.dropout(a, training=False),
    lambda a, b: tcore.zeros(2, 2),
    lambda a, b: a.add_(1),
    lambda a, b: (a[0].mul_(3), b)[1],
    lambda a, b: (a.unbind(1)[1].copy_(b.sum(0)), b)[1],
    lambda a, b: (a.__setitem__(a > 1, 0.5), b)[1],
]


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_random_programs_with_views_and_writes_keep_their_meaning(first_seed):
    for seed in range(first_seed, first_seed + 100):

        def program(x, y, seed=seed):
            draw, values = random.Random(seed), [x, y]
            steps = draw.sample(STEPS, 6)
            for _ in range(12):
                values.append(draw.choice(steps)(*draw.choices(values[:4] + values[-1:], k=2)))
            return draw.sample(values, 3)

        traced = jit.trace(program, (tcore.rand(2, 2), tcore.rand(2, 2)), check_trace=False)
        results = []
        for runner in program, traced:
            x = tcore.tensor([[0.25, 1.5], [-1.0, 0.75]])
            outputs = runner(x, y := x.t() if seed % 2 else x + 1)
            outputs[0].add_(10)  # which shows what shares memory with it
            results.append((outputs, x, y))
        assert_close(*results, msg=f"seed {seed}")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x * x.max().item(),
        lambda x: tcore.tensor(x.tolist()),
        lambda x: x * tcore.equal(x, x),
        lambda x: tcore.from_numpy(x.numpy() + 1),
    ],
)
def test_a_value_that_passes_into_python_warns_with_the_line(function):
    with pytest.warns(jit.TracerWarning, match="passes into Python") as caught:
        jit.trace(function, tcore.ones(2))
    assert (caught[0].filename, caught[0].lineno) == (__file__, function.__code__.co_firstlineno)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sum(x[i] for i in range(x.size(0))),
        lambda x: x if x.size(0) < 3 else -x,
        lambda x: sum(x),
    ],
)
def test_a_size_that_steered_python_is_checked_in_each_run(function):
    traced = jit.trace(function, tcore.ones(2, 1))
    assert_close(traced(tcore.ones(2, 4)), function(tcore.ones(2, 4)))
    line = f"test_trace.py:{function.__code__.co_firstlineno}"
    with pytest.raises(RuntimeError, match=f"(?s)only for inputs like its example.*{line}"):
        reloaded(traced)(tcore.ones(3, 1))


def test_a_backward_pass_is_refused_and_tracing_leaves_nothing_behind():
    before = len, dict(vars(tcore.Tensor))
    with pytest.raises(NotImplementedError, match="trace: "):
        x = tcore.ones(2, requires_grad=True)
        jit.trace(lambda x: tautograd.grad((x * x).sum(), x), x)
    assert (len, dict(vars(tcore.Tensor))) == before and not jit.is_tracing()


def test_other_threads_are_not_traced():
    seen = []

    def look():
        seen.append((jit.is_tracing(), type(len(tcore.ones(1)))))

    def function(x):
        (thread := threading.Thread(target=look)).start()
        thread.join()
        return x + jit.is_tracing()

    assert jit.trace(function, tcore.ones(1), check_trace=False)(tcore.ones(1)).item() == 2
    assert seen == [(False, int)]


Pair = namedtuple("Pair", "first second")


def nested(pair, table, *, scale=1.0, shift=None):
    return {"sum": Pair(pair[0] + table["a"][0], None), "rest": [pair[1] * scale + shift, "text"]}


def test_arguments_and_results_can_be_nested_and_named():
    def call():
        a, b, c, d = tcore.randn(4, 2)
        return {"shift": d, "table": {"a": [c]}, "pair": (a, b), "scale": 2.0}

    traced, given = jit.trace(nested, example_kwarg_inputs=call()), call()
    expected = nested(**given)
    pair, table = given.pop("pair"), given.pop("table")
    for runner in traced, reloaded(traced):
        result = runner(pair, table, **given)
        assert_close(result["sum"].first, expected["sum"].first)
        assert_close(result["rest"][0], expected["rest"][0])
        assert (result["sum"].second, result["rest"][1]) == (None, "text")
    with pytest.raises(RuntimeError, match=r"scale was 2\.0 when traced"):
        traced(pair, table, **given | {"scale": 3.0})
    with pytest.raises(RuntimeError, match="table was traced as a dict"):
        traced(pair, {}, **given)


def test_one_tensor_given_twice_is_two_inputs():
    x = tcore.ones(1)
    assert jit.trace(lambda a, b: a - b, (x, x))(x * 3, x).item() == 2


def test_a_traced_module_trains_like_the_original():
    model = tnn.Sequential(tnn.Linear(3, 3), tnn.BatchNorm1d(3), tnn.Tanh())
    traced = jit.trace(model, tcore.randn(4, 3))
    assert model[1].num_batches_tracked == 1 and traced.get_parameter("0.bias") is model[0].bias
    runners = copy.deepcopy(model), copy.deepcopy(traced), pickle.loads(pickle.dumps(traced))
    runners, x = (*runners, reloaded(traced), traced), tcore.randn(6, 3)
    for runner in runners:
        runner(x).square().sum().backward()
        tnn.optim.SGD(runner.parameters(), 0.1).step()
        assert_close(dict(runner.state_dict()), dict(runners[0].state_dict()))


def test_no_grad_and_autocast_blocks_are_kept():
    def function(x):
        with tcore.no_grad():
            scale = x * 2
        with tcore.autocast("cpu"):
            return x * scale, x @ x

    x = tcore.ones(1, 1, requires_grad=True)
    product, square = reloaded(jit.trace(function, x))(x)
    assert tautograd.grad(product, x)[0].item() == 2 and square.dtype == tcore.bfloat16


class Reversed(tautograd.Function):
    @staticmethod
    def forward(ctx, x, how):
        return how(x)

    @staticmethod
    def backward(ctx, grad):
        return -grad, None


@pytest.mark.parametrize("needs_grad", [False, True])
@pytest.mark.parametrize("how", [lambda x: x, lambda x: x.view_as(x), lambda x: x * x.size(0)])
def test_a_custom_function_keeps_its_backward(how, needs_grad):
    def function(x):
        return Reversed.apply(x, how) * 3 + x

    traced = jit.trace(function, tcore.ones(2, requires_grad=needs_grad))
    x = tcore.randn(3, requires_grad=True)
    assert_close(tautograd.grad(traced(x).sum(), x)[0], tcore.full((3,), -2.0))
    with pytest.warns(jit.TracerWarning, match="not the custom backward"):
        assert_close(reloaded(traced)(x), function(x))


def test_a_custom_function_in_numpy_runs_but_cannot_be_saved():
    def function(x):
        return Reversed.apply(x, lambda x: tcore.from_numpy(x.numpy() * 2))

    traced = jit.trace(function, tcore.ones(2))
    assert traced(tcore.full((1,), 4.0)).item() == 8
    with pytest.raises(RuntimeError, match=r"Reversed, called at .* computes in Python"):
        reloaded(traced)


def test_a_custom_op_is_one_node():
    @tcore.library.custom_op("trace_test::scaled", mutates_args=())
    def scaled(x: tcore.Tensor, count: int, *, shift: float = 1.0) -> tcore.Tensor:
        return tcore.from_numpy(x.numpy() * count + shift)

    traced = jit.trace(lambda x: scaled(x, x.size(0)), tcore.ones(2))
    assert "trace_test::scaled" in kinds(traced)
    assert reloaded(traced)(tcore.ones(3)).tolist() == [4, 4, 4]


def test_trace_module_records_several_methods():
    class Coder(tnn.Linear):
        def decode(self, y):
            return y @ self.weight

    model, y = Coder(2, 3), tcore.randn(4, 3)
    traced = reloaded(jit.trace_module(model, {"forward": tcore.ones(2), "decode": y[0]}))
    assert_close(traced(traced.decode(y)), model(model.decode(y)))


def test_the_check_finds_other_ops_and_other_results():
    with pytest.raises(jit.TracingCheckError, match=r"\+neg"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        checks = [(-tcore.ones(1),)]
        jit.trace(lambda x: x + 1 if x > 0 else -x, tcore.ones(1), check_inputs=checks)
    calls = []
    with pytest.warns(jit.TracerWarning, match="different results"):
        jit.trace(lambda x: (calls.append(0), x + len(calls))[1], tcore.ones(1))
