import pytest

import tautograd
import tcore
from tcore import sparse

PLACES = tcore.tensor([[2, 0, 2, 1, 0], [1, 2, 1, 0, 0]])
OPS = {
    "to_dense": lambda s, d: s.to_dense() * d,
    "values": lambda s, d: s.to_sparse().coalesce().values().square(),
    "sparse.mm": lambda s, d: sparse.mm(s, d),
    "sparse.mm on the right": lambda s, d: sparse.mm(d, s),
    "matmul": lambda s, d: s @ d,
    "matmul of a transpose": lambda s, d: d @ (2 * s.t()),
    "matmul of a batch": lambda s, d: s @ tcore.stack([d, d * d]),
    "two sparse factors": lambda s, d: s @ s.t(),
    "mv": lambda s, d: tcore.mv(s, d[0]),
    "addmm": lambda s, d: tcore.addmm(d, s, d, alpha=2),
    "sampled_addmm": lambda s, d: sparse.sampled_addmm(s, d, d),
    "bmm": lambda s, d: tcore.bmm(tcore.stack([s.to_sparse()] * 2), tcore.stack([d, d * d])),
    "mul by a row": lambda s, d: d[0] * s,
    "div": lambda s, d: s / d[0, 0],
    "sums": lambda s, d: d + (s - s.t()),
    "mul": lambda s, d: s * d * s,
    "mul by a scalar tensor": lambda s, d: s * d[0, 0],
    "pointwise": lambda s, d: s.sin() ** 2,
    "sparse.sum": lambda s, d: sparse.sum(s, 1),
    "sum": lambda s, d: s.sum(0),
    "sparse_mask": lambda s, d: d.sparse_mask(s.detach()),
    "to_sparse": lambda s, d: d.to_sparse_csr(),
    "selection": lambda s, d: s.index_select(0, tcore.tensor([2, 2, 0]))[1],
    "cat": lambda s, d: tcore.cat([s.to_sparse(), d.to_sparse()]),
}


@pytest.mark.parametrize("layout", [tcore.sparse_coo, tcore.sparse_csr], ids=str)
@pytest.mark.parametrize("dtype", [tcore.float64, tcore.complex128], ids=str)
@pytest.mark.parametrize("name", OPS)
def test_gradients_match_finite_differences(name, dtype, layout):
    def function(values, dense):
        matrix = tcore.sparse_coo_tensor(PLACES, values, (3, 3)).to_sparse(layout=layout)
        return OPS[name](matrix, dense).to_dense()

    tcore.manual_seed(0)
    inputs = [tcore.randn(shape, dtype=dtype, requires_grad=True) for shape in [(5,), (3, 3)]]
    assert tautograd.gradcheck(function, inputs)
    if dtype is tcore.float64 and layout is tcore.sparse_coo:
        assert tautograd.gradgradcheck(function, inputs)


def test_a_huge_matrix_made_from_values_needs_no_dense_gradient():
    values, size = tcore.ones(5, requires_grad=True), 1_000_000
    (
        tcore.sparse_coo_tensor(PLACES, values, (size, size)) @ tcore.arange(size * 1.0)
    ).sum().backward()
    assert values.grad.tolist() == PLACES[1].tolist()


def test_a_function_can_use_sparse_tensors_in_its_backward():
    class Product(tautograd.Function):
        @staticmethod
        def forward(ctx, matrix, dense):
            ctx.save_for_backward(matrix)
            return matrix @ dense

        @staticmethod
        def backward(ctx, grad):
            return None, ctx.saved_tensors[0].t().matmul(grad)

    matrix = tcore.sparse_coo_tensor(PLACES, tcore.arange(5.0).double())
    assert tautograd.gradcheck(Product.apply, (matrix, tcore.ones(3, 2).double().requires_grad_()))


def test_a_write_to_a_saved_sparse_tensor_is_noticed():
    matrix = tcore.eye(2).to_sparse()
    result = matrix @ tcore.ones(2, 1, requires_grad=True)
    matrix.mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        result.sum().backward()
