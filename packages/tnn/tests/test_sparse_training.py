import copy

import pytest
from numpy.testing import assert_allclose

import tcore
import tnn
from tcore.modes import TorchDispatchMode

INDEX = tcore.tensor([[1, 4], [4, 2]])


def tables(layer=tnn.Embedding, **options):
    sparse = layer(6, 3, sparse=True, **options)
    dense = copy.deepcopy(sparse)
    dense.sparse = False
    return sparse, dense


def assert_equal_values(found, expected):
    assert_allclose(
        found.detach().to_dense().numpy(), expected.detach().numpy(), rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("layer", [tnn.Embedding, tnn.EmbeddingBag])
@pytest.mark.parametrize(
    ("name", "options"), [("SGD", {"lr": 0.1}), ("SGD", {"momentum": 0.9}), ("Adagrad", {})]
)
def test_sparse_steps_equal_dense_ones(layer, name, options):
    sparse, dense = tables(layer, padding_idx=2)
    for table in sparse, dense:
        optimizer = getattr(tnn.optim, name)(table.parameters(), **options)
        for shift in 0, 1, -1:
            optimizer.zero_grad()
            table(INDEX + shift).sin().sum().backward()
            optimizer.step()
    assert sparse.weight.grad.is_sparse
    assert_equal_values(sparse.weight, dense.weight)


def test_sparse_adam_is_adam_on_the_rows_present_and_resumes():
    sparse, dense = tables()
    for table, kind in (sparse, tnn.optim.SparseAdam), (dense, tnn.optim.Adam):
        state = None
        for _ in range(3):
            optimizer = kind(table.parameters(), lr=0.1, eps=1e-12)
            if state:
                optimizer.load_state_dict(state)
            optimizer.zero_grad()
            table(INDEX).sin().sum().backward()
            optimizer.step()
            state = optimizer.state_dict()
    assert_equal_values(sparse.weight, dense.weight)


class WholeTableOps(TorchDispatchMode):
    def __init__(self):
        self.names = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        for x in result, *args:
            is_dense = isinstance(x, tcore.Tensor) and not x.is_sparse and not x.is_meta
            if is_dense and x.numel() >= 1000:
                self.names.add(op.__name__.split(".")[0])
        return result


@pytest.mark.parametrize("name", ["SGD", "Adagrad", "SparseAdam"])
def test_a_step_only_indexes_the_table(name):
    table = tnn.Embedding(1000, 2, sparse=True)
    optimizer = getattr(tnn.optim, name)(table.parameters())
    for _ in range(2):  # the first step makes the state
        with WholeTableOps() as seen:
            table(INDEX).sum().backward()
            optimizer.step()
    assert "embedding" in seen.names
    assert seen.names <= {"embedding", "index", "index_put_", "index_add_", "add_", "sub_"}


@pytest.mark.parametrize("sparse_first", [True, False])
def test_a_tied_table_gets_a_dense_sum(sparse_first):
    sparse, dense = tables()
    for table in sparse, dense:
        losses = [table(INDEX).sum(), table.weight.square().sum()]
        for loss in losses if sparse_first else losses[::-1]:
            loss.backward()
        (table(INDEX) @ table.weight.T).sum().backward()
    assert not sparse.weight.grad.is_sparse
    assert_equal_values(sparse.weight.grad, dense.weight.grad)


def test_clipping_scaling_and_casting_take_sparse_gradients():
    sparse, dense = tables()
    for table in sparse, dense:
        optimizer, scaler = tnn.optim.SGD(table.parameters(), lr=1), tnn.optim.GradScaler("cpu")
        for factor in 1, float("inf"):
            optimizer.zero_grad()
            scaler.scale(table(INDEX).sum() * factor).backward()
            scaler.unscale_(optimizer)
            tnn.utils.clip_grad_norm_(table.parameters(), 0.5)
            scaler.step(optimizer)
            scaler.update()
        assert table.double().weight.grad.dtype == tcore.float64
    assert_equal_values(sparse.weight, dense.weight)


def test_a_sparse_parameter_trains_casts_and_loads():
    def module(diagonal):
        made = tnn.Module()
        made.weight = tnn.Parameter(tcore.tensor(diagonal).diag().to_sparse())
        made.register_buffer("graph", made.weight.detach().to_sparse_csr())
        return made

    model, other = module([1.0, 2.0]), module([0.0, 5.0])
    optimizer = tnn.optim.SGD(model.parameters(), lr=0.5)
    tcore.sparse.mm(model.double().weight, tcore.ones(2, 1).double()).sum().backward()
    optimizer.step()
    other.load_state_dict(copy.deepcopy(model).state_dict())
    assert other.weight.to_dense().tolist() == [[0.5, 0], [0, 1.5]]
    assert other.graph.to_dense().tolist() == [[1, 0], [0, 2]]


def test_a_batch_of_padding_changes_nothing():
    table = tnn.Embedding(3, 2, padding_idx=0, sparse=True)
    before = table.weight.tolist()
    table(tcore.tensor([0, 0])).sum().backward()
    for name in "SGD", "Adagrad", "SparseAdam":
        getattr(tnn.optim, name)(table.parameters()).step()
    assert table.weight.tolist() == before


def test_optimizers_refuse_the_wrong_layout():
    for table, kind in zip(tables(), (tnn.optim.Adam, tnn.optim.SparseAdam), strict=True):
        table(INDEX).sum().backward()
        with pytest.raises(RuntimeError, match=f"{kind.__name__} does not support"):
            kind(table.parameters()).step()
