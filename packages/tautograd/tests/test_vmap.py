"""vmap against a plain loop over the samples."""

import itertools
import threading

import numpy as np
import pytest

import tautograd
import tcore
from tautograd.func import grad, vmap
from tcore import ops


def draw(*shape, seed=0):
    return tcore.tensor(np.random.default_rng([seed, *shape]).normal(size=shape))


def indices(high, *shape):
    return tcore.tensor(np.random.default_rng(shape).integers(high, size=shape))


def assert_close(found, wanted):
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found.detach().numpy(), wanted.detach().numpy(), 1e-6, 1e-9)


def assigned(x, index, value):
    x = x.clone()
    x[index] = value
    return x


def filled_through_an_older_view(x):
    table = tcore.zeros(3, 2, dtype=x.dtype)
    column = table.t()[1]
    table[1] = x
    return column


def conv(transposed=False, groups=1):
    return lambda x, w, b: ops.convolution(
        x, w, b, [2, 1], [1, 1], [1, 1], transposed, [0, 0], groups
    )


B = 3
# A function, and each argument: the shape of a sample of floats, or a whole batch.
CASES = {
    "broadcast": (lambda x, y: x * y + 1, (2, 1), (4,)),
    "scalar_promotion": (lambda x, y: x.float() * y, (2,), ()),
    "where": (lambda x, y: tcore.where(x > 0, y, 0.5), (4,), (2, 4)),
    "masked_fill": (lambda x, y, v: x.masked_fill(y > 0, v), (2, 4), (4,), ()),
    "in_place": (lambda x, y: x.clone().mul_(y).t_().unsqueeze_(0), (2, 4), (4,)),
    "older_view": (filled_through_an_older_view, (2,)),
    "sum": (lambda x: x.sum() + x.mean(-1, keepdim=True) + x.amax((0, 1)) + x.max(), (2, 4)),
    "scalar_sum": (lambda x: x.sum(0) + x.prod() + x.cumsum(0), ()),
    "statistics": (lambda x: x.var(0) + x.std() + x.norm(dim=0) + x.logsumexp(0), (3, 4)),
    "selection": (lambda x: x.sort(0)[0] + x.topk(1)[0] + x.min(0)[0] + x.argmax(), (2, 4)),
    "views": (lambda x: x.permute(2, 0, 1)[1:, None].flatten(1).t().flip(0), (2, 3, 4)),
    "more_views": (lambda x: x.diagonal().unfold(0, 2, 1).expand(1, -1, -1).squeeze(), (3, 3)),
    "as_strided": (lambda x: (x * 2).as_strided((2, 2), (1, 2), 1), (6,)),
    "join": (lambda x, y: tcore.stack(tcore.cat([x, y], -1).chunk(2, 1), 2), (2, 3), (2, 1)),
    "pad": (
        lambda x: ops.border_pad(ops.constant_pad_nd(x.tril(), [1, 0]), [1, 1], "reflect"),
        (3, 3),
    ),
    "complex": (lambda x, y: (tcore.complex(x, y) ** 2).imag, (2,), (2,)),
    "products": (lambda a, b, v: (a @ b @ v) @ (b.t() @ a.t() @ v), (2, 3), (3, 2), (2,)),
    "addmm": (lambda c, a, b: tcore.addmm(c, a, b, beta=2, alpha=3), (2,), (4, 3), (3, 2)),
    "bmm": (lambda c, a, b: tcore.baddbmm(c, a, b) @ b.mT, (2,), (2, 4, 3), (2, 3, 2)),
    "solve": (lambda a, b: tcore.linalg.solve(a, b) * tcore.linalg.det(a), (3, 3), (3,)),
    "fft": (lambda x: tcore.fft.irfft(tcore.fft.rfft(x, dim=0) ** 2, dim=0), (4, 2)),
    "linear": (ops.linear, (2, 2, 3), (4, 3), (4,)),
    "linear_vector": (ops.linear, (3,), (4, 3), (4,)),
    "convolution": (conv(groups=2), (2, 4, 5, 4), (6, 2, 3, 3), (6,)),
    "transposed": (conv(True, 2), (2, 4, 3, 3), (4, 3, 3, 3), (6,)),
    "pooling": (lambda x: ops.max_pool2d(x, 2) + ops.avg_pool2d(x, 2), (2, 4, 4)),
    "adaptive": (lambda x: ops._adaptive_avg_pool2d(x, [2, 2]), (1, 2, 5, 4)),
    "softmax": (lambda x: x.softmax(0) * x.log_softmax(-1), (2, 4)),
    "layer_norm": (
        lambda x, w, b: ops.native_layer_norm(x, [4], w, b, 1e-5)[0],
        (2, 4),
        (4,),
        (4,),
    ),
    "batch_norm": (
        lambda x, w: ops.native_batch_norm(x, w, None, None, None, True, 0.1, 1e-5)[0],
        (4, 2, 3),
        (2,),
    ),
    "attention": (
        lambda q, k, m: ops.scaled_dot_product_attention(q, k, k, m.detach() > -1),
        (2, 2, 3, 4),
        (2, 2, 5, 4),
        (3, 5),
    ),
    "cross_entropy": (
        lambda x, t: ops.cross_entropy_loss(x, t, draw(3).abs(), 1, 2),
        (4, 3),
        tcore.tensor([[0, 1, 2, 1], [2, 2, 0, 0], [1, 1, 1, 0]]),
    ),
    "one_row": (lambda x, t: ops.cross_entropy_loss(x, t), (4,), indices(4, B)),
    "nll": (lambda x, t: ops.nll_loss_nd(x, t, None, 0, -100), (2, 4), indices(4, B, 2)),
    "embedding": (lambda w, i: ops.embedding(w, i), (5, 2), indices(5, B, 2, 3)),
    "index": (
        lambda x, i: x[:, i] * x[i[0, :2], 1, 0] * x[i[0, 0], 0],
        (4, 4, 2),
        indices(4, B, 2, 3),
    ),
    "index_apart": (lambda x, i, j: x[i, :, j], (4, 2, 3), indices(4, B, 2, 1), indices(3, B, 2)),
    "mask": (lambda x: x[:, tcore.tensor([True, False, True])], (2, 3)),
    "index_put": (
        lambda x, i, v: assigned(x, (slice(None), i), v),
        (2, 4, 3),
        tcore.tensor([[0, 1], [3, 1], [2, 0]]),
        (2, 1),
    ),
    "mask_put": (lambda x, y, v: assigned(x, y > 0, v.detach()), (4, 2), (4,), ()),
    "index_select": (lambda x, i: x.index_select(1, i), (2, 4), indices(4, B, 3)),
    "index_add": (lambda x, i, v: x.index_add(1, i, v), (2, 4), indices(4, B, 3), (2, 3)),
    "scatter": (lambda x, i: x.scatter_add(1, i, x.gather(1, i)), (2, 4), indices(4, B, 2, 3)),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_match_a_loop_whichever_arguments_are_mapped(name):
    f, *given = CASES[name]
    batches = [draw(B, *g, seed=i) if isinstance(g, tuple) else g for i, g in enumerate(given)]
    floats = tuple(i for i, batch in enumerate(batches) if batch.is_floating_point())

    def loss(*args):
        return f(*args).sin().sum()

    for dims in itertools.product([0, -1, None], repeat=len(batches)):
        if set(dims) == {None} or {0, -1} <= set(dims):
            continue
        pairs = list(zip(batches, dims, strict=True))
        args = [b[0] if d is None else b.movedim(0, d).contiguous() for b, d in pairs]
        values, grads = vmap(f, dims)(*args), vmap(grad(loss, floats), dims)(*args)
        for s in range(B):
            sample = [b[0 if d is None else s].clone() for b, d in pairs]
            leaves = [sample[i].requires_grad_() for i in floats]
            assert_close(values[s], f(*sample))
            looped = tautograd.grad(loss(*sample), leaves, materialize_grads=True)
            for found, wanted in zip(grads, looped, strict=True):
                assert_close(found[s], wanted)


def test_per_sample_gradients_of_a_cnn_match_a_loop_and_take_no_loop():
    shapes = {"c1": (4, 2, 3, 3), "b1": (4,), "c2": (3, 4, 3, 3), "w": (5, 12), "b": (5,)}
    params = {name: draw(*shape) / 3 for name, shape in shapes.items()}

    def loss(p, image, label):
        x = ops.max_pool2d(tcore.conv2d(image[None], p["c1"], p["b1"], padding=1).relu(), 2)
        x = tcore.conv2d(x, p["c2"]).tanh().flatten(1)
        return ops.cross_entropy_loss(ops.linear(x, p["w"], p["b"]), label[None])

    class Count(tcore.modes.TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            self.calls += 1
            return op(*args, **(kwargs or {}))

    counts = []
    for size in (2, 6):
        images, labels = draw(size, 2, 8, 8), indices(5, size)
        with Count() as count:
            found = vmap(grad(loss), (None, 0, 0))(params, images, labels)
        counts.append(count.calls)
    assert counts[0] == counts[1]
    leaves = {name: value.clone().requires_grad_() for name, value in params.items()}
    for s in range(size):
        looped = tautograd.grad(loss(leaves, images[s], labels[s]), list(leaves.values()))
        for name, wanted in zip(leaves, looped, strict=True):
            assert_close(found[name][s], wanted)


@pytest.mark.parametrize("chunk_size", [None, 1, 2])
def test_nests_dims_and_chunks(chunk_size):
    x, y = draw(2, 3), draw(3)

    def f(given, scale, *, shift):
        return {"sum": given["x"] * scale + given["y"][0] + shift, "same": (tcore.ones(2), "text")}

    in_dims, out_dims = ({"y": 0, "x": 1}, None), {"sum": -1, "same": None}
    found = vmap(f, in_dims, out_dims, chunk_size=chunk_size)({"x": x, "y": [y]}, 2, shift=1)
    assert_close(found["sum"], x * 2 + y + 1)
    assert (found["same"][0].tolist(), found["same"][1]) == ([1, 1], "text")


def test_writes_reach_the_mapped_input_and_an_empty_batch_gives_empty_results():
    x = tcore.zeros(2, 3)
    vmap(lambda column, value: column[1:].add_(value), (1, 0))(x, tcore.arange(3.0))
    assert x.tolist() == [[0, 0, 0], [0, 1, 2]]
    assert vmap(lambda x: x.view(-1, 2).sum(0).cumsum(0))(tcore.zeros(0, 4)).shape == (0, 2)


def test_a_composite_that_reads_values_runs_for_one_sample_at_a_time():
    x, q = tcore.arange(5.0), tcore.tensor([0.25, 1.0])
    assert vmap(x.quantile)(q).tolist() == [1, 4]


@pytest.mark.parametrize("chunk_size", [None, 2])
@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 4)])
@pytest.mark.parametrize(
    "f",
    [lambda x: tcore.randn(64), lambda x: ops.dropout(x, 0.5, True), lambda x: tcore.randperm(64)],
)
def test_randomness_says_whether_samples_share_a_draw(f, randomness, distinct, chunk_size):
    tcore.manual_seed(0)
    found = vmap(f, randomness=randomness, chunk_size=chunk_size)(tcore.ones(4, 64))
    assert len(set(map(tuple, found.tolist()))) == distinct
    with pytest.raises(RuntimeError, match="randomness"):
        vmap(f)(tcore.ones(4, 64))


@pytest.mark.parametrize(
    ("f", "options", "error", "text"),
    [
        (lambda x: x[0].item(), {}, RuntimeError, "value for each sample"),
        (lambda x: x if x.sum() > 0 else -x, {}, RuntimeError, "value for each sample"),
        (lambda x: x.numpy(), {}, RuntimeError, "value for each sample"),
        (lambda x: x.tolist(), {}, RuntimeError, "value for each sample"),
        (lambda x: tcore.zeros(3).add_(x).tolist(), {}, RuntimeError, "value for each sample"),
        (lambda x: x.nonzero(), {}, RuntimeError, "cannot be stacked"),
        (lambda x: x[x > 0], {}, RuntimeError, "cannot be stacked"),
        (lambda x, out=tcore.zeros(3): out.add_(x), {}, RuntimeError, "from outside"),  # noqa: B008
        (lambda x, out=tcore.zeros(3): out[1:].copy_(x[0]), {}, RuntimeError, "from outside"),  # noqa: B008
        (lambda x: x.sum(1), {}, IndexError, "out of range"),
        (lambda x: x.tril(), {}, RuntimeError, "tril"),
        (lambda x: x.mm(x), {}, RuntimeError, "mm"),
        (lambda x: 1, {}, ValueError, "only a tensor"),
        (tcore.neg, {"in_dims": 2}, ValueError, "dimension 2"),
        (tcore.neg, {"in_dims": (None,)}, ValueError, "number of samples"),
        (tcore.neg, {"in_dims": (0, 0)}, ValueError, "structure"),
        (tcore.neg, {"out_dims": None}, ValueError, "differs between samples"),
        (tcore.neg, {"out_dims": 2}, IndexError, "dimension 2"),
        (tcore.neg, {"chunk_size": 0}, ValueError, "chunk_size"),
        (tcore.neg, {"randomness": "any"}, RuntimeError, "randomness"),
    ],
)
def test_bad_use_raises_and_leaves_no_level_behind(f, options, error, text):
    with pytest.raises(error, match=text):
        vmap(f, **options)(tcore.ones(2, 3))
    assert not tcore.transforms.is_transforming()


def test_a_batched_tensor_cannot_leave_its_vmap_or_its_thread():
    kept, errors = [], []

    def elsewhere(x):
        try:
            x + 1
        except RuntimeError as error:
            errors.append(str(error))

    def f(x):
        kept.extend([x, tcore.ones(1)])
        worker = threading.Thread(target=elsewhere, args=(x,))
        worker.start()
        worker.join()
        assert repr(x) == "tensor(<batched>, size=(3,))"
        return x

    vmap(f)(tcore.ones(2, 3))
    assert "not running here" in errors[0]
    assert (kept[1] * 2).tolist() == [2]
    with pytest.raises(RuntimeError, match="had ended"):
        kept[0] + 1


def test_batched_gradients_of_an_ordinary_graph():
    x, unused = draw(3).requires_grad_(), draw(2).requires_grad_()
    seeds = draw(4, 2)
    found, nothing = tautograd.grad(
        x[1:].exp(), (x, unused), seeds, allow_unused=True, is_grads_batched=True
    )
    assert nothing is None
    assert_close(found, ops.constant_pad_nd(seeds * x[1:].exp(), [1, 0]))
