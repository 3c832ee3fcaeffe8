import io

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tcore
import tnn

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

PLACES = [[2, 0, 2, 1, 0, 2], [1, 3, 1, 0, 0, 3]]


def dense(lib, *shape, seed=0):
    return lib.tensor(np.random.default_rng(seed).normal(size=shape))


def make(lib, kind, seed=1):
    """A 3 x 4 matrix, or for "hybrid" one of pairs."""
    values = dense(lib, 6, *([2] if kind == "hybrid" else []), seed=seed)
    places = np.array(PLACES) // [[1], [seed]]
    x = lib.sparse_coo_tensor(lib.tensor(places), values, (3, 4, *values.shape[1:]))
    convert = {"coo": x.coalesce, "csr": x.to_sparse_csr, "csc": x.to_sparse_csc}
    return convert[kind]() if kind in convert else x


def assert_same(found, expected):
    assert str(found.layout).split(".")[1] == str(expected.layout).split(".")[1]
    assert str(found.dtype).split(".")[1] == str(expected.dtype).split(".")[1]
    assert (found.shape, found.sparse_dim()) == (tuple(expected.shape), expected.sparse_dim())
    arrays = (x.detach().to_dense().numpy() for x in (found, expected))
    assert_allclose(*arrays, rtol=1e-10, atol=1e-12)


COO, MATRIX, ALL = "raw coo hybrid", "raw coo csr csc", "raw coo hybrid csr csc"
# An expression of x, of y in the same layout and of dense d(*shape); its kinds; and those in which
# PyTorch also has its gradient.
CASES = [
    ("x.to_dense()", ALL, COO + " csr"),
    ("x.to_dense(masked_grad=False)", ALL, COO + " csr"),
    ("x.coalesce()", COO, COO),
    ("x.coalesce().values()", COO, COO),
    ("x.values()", "csr", "csr"),
    ("x.to_sparse()", ALL, COO + " csr"),
    ("x.to_sparse_csr()", MATRIX, "raw coo csr"),
    ("x.to_sparse_csc()", MATRIX, "raw coo csr"),
    ("d(3, 4).relu().to_sparse()", "coo", "coo"),
    ("d(3, 4, 2).relu().to_sparse(2)", "coo", "coo"),
    ("d(3, 4).relu().to_sparse_csr()", "coo", "coo"),
    ("d(3, 4, 2).relu().to_sparse_csr(1)", "coo", COO),
    ("d().to_sparse()", "coo", COO),
    ("d(*x.shape).sparse_mask(x.detach())", "coo hybrid csr raw", COO),
    ("x.clone()", ALL, COO + " csr"),
    ("x.float().double()", "coo csr", "raw coo csr"),
    ("x.t()", MATRIX, "raw coo csr"),
    ("x.transpose(1, 0)", ALL, COO + " csr"),
    ("x.permute(1, 0, 2)", "hybrid", COO),
    ("x.unsqueeze(1)", COO, ""),
    ("x.unsqueeze(-1)", COO, ""),
    ("x[2]", COO, ""),
    ("x[2, 1]", ALL.replace("hybrid ", ""), ""),
    ("x.select(-1, 1)", COO, ""),
    ("x.index_select(1, lib.tensor([3, 1, 1, 2]))", COO, ""),
    ("x.narrow_copy(0, 1, 2)", COO, ""),
    ("lib.cat([x, y], -1)", COO, ""),
    ("lib.stack([x, y])", COO, COO),
    ("lib.zeros_like(x)", ALL, ""),
    ("-x", ALL, COO + " csr"),
    ("x * 2.5", ALL, COO + " csr"),
    ("x / 4", COO, COO),
    ("x + y", COO + " csr", COO + " csr"),
    ("x.sub(y, alpha=3)", COO, COO),
    ("d(*x.shape) + x", COO + " csr", COO + " csr"),
    ("d(*x.shape).clone().add_(x, alpha=-2)", COO + " csr", COO + " csr"),
    ("x * y", COO + " csr", "coo csr"),
    ("x * d(*x.shape).detach()", COO + " csr", COO),
    ("d(4) * x", "raw coo", ""),
    ("x.pow(2)", COO, COO),
    ("x.relu()", ALL, COO + " csr"),
    *[
        (f"x.{name}()", ALL, "")
        for name in ["abs", "sin", "tanh", "expm1", "sign", "isnan", "ceil"]
    ],
    ("x.sum()", COO + " csr", COO + " csr"),
    ("x.sum(1)", COO, ""),
    ("x.sum(0, keepdim=True)", COO + " csr", ""),
    ("x.norm()", COO, ""),
    ("lib.sparse.sum(x)", COO, COO),
    *[(f"lib.sparse.sum(x, {dim})", COO, COO) for dim in [0, -1, (0, 1)]],
    ("lib.sparse.softmax(x, 1)", COO, COO),
    ("lib.sparse.softmax(x, -1)", "hybrid", ""),
    ("lib.sparse.log_softmax(x, 0)", COO, COO),
    ("lib.sparse.mm(x, d(4, 2))", MATRIX, "raw coo csr"),
    ("lib.sparse.mm(x, y.t())", "raw coo", COO),
    *[(f"lib.sparse.mm(x, d(4, 2), {r!r})", "csr", "csr") for r in ["sum", "mean", "amax", "amin"]],
    ("lib.sparse.addmm(d(3, 2), x, d(4, 2), beta=2, alpha=3)", MATRIX, "raw coo csr"),
    ("lib.sparse.sampled_addmm(x, d(3, 2), d(2, 4), beta=2, alpha=3)", "csr", "csr"),
    ("lib.mm(x, d(4, 2))", MATRIX, MATRIX),
    ("lib.spmm(x, d(4, 2))", MATRIX, MATRIX),
    ("lib.addmm(d(2), x, d(4, 2), beta=2, alpha=3)", MATRIX, "raw coo csr"),
    ("x @ d(4, 2)", MATRIX, MATRIX),
    ("d(2, 3) @ x", MATRIX, MATRIX),
    ("x @ d(4)", MATRIX, MATRIX),
    ("lib.mv(x, d(4))", MATRIX, MATRIX),
    ("lib.addmv(d(3), x, d(4), alpha=2)", "csr", MATRIX),
    ("lib.bmm(lib.stack([x, y]), d(2, 4, 5))", "raw coo", ""),
    ("nn.functional.linear(x, d(2, 4), d(2))", "raw coo csr", "raw coo csr"),
    (
        "nn.functional.embedding(lib.tensor([[2, 0], [2, 1]]), d(4, 2), 1, sparse=True)",
        "coo",
        "coo",
    ),
    *[
        (
            f"nn.functional.embedding_bag(lib.tensor([[2, 0], [2, 1]]), d(4, 2), {options})",
            "coo",
            "coo",
        )
        for options in [
            "sparse=True, padding_idx=0",
            "sparse=True, mode='sum', per_sample_weights=d(2, 2)",
        ]
    ],
    ("lib.gather(d(2, 3), -1, lib.tensor([[2, 2], [0, 1]]), sparse_grad=True)", "coo", "coo"),
]


def evaluate(lib, nn, text, kind, with_grad):
    leaves = [make(lib, kind, seed).requires_grad_(with_grad) for seed in (1, 2)]

    def d(*shape):
        leaves.append(dense(lib, *shape, seed=len(leaves) + 1).requires_grad_(with_grad))
        return leaves[-1]

    result = eval(text, {"lib": lib, "nn": nn, "x": leaves[0], "y": leaves[1], "d": d})
    if with_grad:
        (result.to_dense() * dense(lib, *result.shape, seed=9)).sum().backward()
    return [result, *(leaf.grad for leaf in leaves)]


@pytest.mark.parametrize(
    ("text", "kind", "with_grad"),
    [
        (text, kind, kind in graded.split())
        for text, kinds, graded in CASES
        for kind in kinds.split()
    ],
)
def test_results_and_gradients(text, kind, with_grad):
    expected = evaluate(torch, torch.nn, text, kind, with_grad)
    for ours, theirs in zip(evaluate(tcore, tnn, text, kind, with_grad), expected, strict=True):
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    "text",
    [
        *(f"make(lib, {kind!r})" for kind in ALL.split()),
        "make(lib, 'coo').float().requires_grad_()",
        "lib.sparse_coo_tensor(size=(2, 3))",
        "lib.sparse_csr_tensor([0, 1], [2], [7])",
        "lib.eye(2000).to_sparse()",
    ],
)
def test_printing(text):
    ours, theirs = (repr(eval(text, {"lib": lib, "make": make})) for lib in (tcore, torch))
    assert ours == theirs.replace("torch.", "tcore.")


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("kind", ALL.split())
@pytest.mark.parametrize(("writer", "reader"), [(torch, tcore), (tcore, torch)])
def test_each_reads_the_others_checkpoints(writer, reader, kind, zipped):
    file, x = io.BytesIO(), make(writer, kind)
    parameter = (tnn if writer is tcore else torch.nn).Parameter(x)
    writer.save([x, parameter], file, _use_new_zipfile_serialization=zipped)
    for loaded in reader.load(io.BytesIO(file.getvalue())):
        assert_same(*((loaded, x) if reader is tcore else (x, loaded)))
        assert loaded._nnz() == x._nnz()
    assert loaded.requires_grad


def train(lib, nn, optim, name, options, bag):
    layer = nn.EmbeddingBag if bag else nn.Embedding
    table = layer.from_pretrained(dense(lib, 9, 3), freeze=False, sparse=True, padding_idx=4)
    optimizer = getattr(optim, name)(table.parameters(), **options)
    for step, batches in enumerate(np.random.default_rng(0).integers(9, size=(6, 2, 2, 2))):
        optimizer.zero_grad(set_to_none=step % 2 == 0)
        for batch in batches:
            table(lib.tensor(batch)).sin().sum().backward()
        optimizer.step()
    return table.weight, optimizer.state_dict()


@pytest.mark.parametrize("bag", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.2}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "maximize": True}),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}),
        ("Adagrad", {"maximize": True}),
        ("SparseAdam", {"lr": 0.1}),
        ("SparseAdam", {"betas": (0.5, 0.7), "eps": 0.1, "maximize": True}),
    ],
)
def test_training(name, options, bag):
    ours, our_state = train(tcore, tnn, tnn.optim, name, options, bag)
    theirs, their_state = train(torch, torch.nn, torch.optim, name, options, bag)
    assert_same(ours, theirs)
    assert our_state["param_groups"] == their_state["param_groups"]
    for key, value in their_state["state"].get(0, {}).items():
        if isinstance(value, int):
            assert repr(our_state["state"][0][key]) == repr(value)
        else:
            assert_same(our_state["state"][0][key], value)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ["Adam", "AdamW", "RMSprop", "Adadelta", "Rprop", "Muon"]),
        *((name, {"weight_decay": 0.1}) for name in ["SGD", "Adagrad"]),
    ],
)
def test_the_same_optimizers_refuse(name, options):
    for side in (tcore, tnn, tnn.optim), (torch, torch.nn, torch.optim):
        with pytest.raises(RuntimeError, match="sparse"):
            train(*side, name, options, bag=False)
