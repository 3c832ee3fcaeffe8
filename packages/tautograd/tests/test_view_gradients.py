"""First and second derivatives of views, joins and indexing, against finite differences."""

import pytest

import tautograd
import tcore
from tcore import ops

ROWS = tcore.tensor([2, 0, 2])
ORDER = tcore.tensor([1, 2, 0])
ELEMENTS = tcore.tensor([[3, 3], [0, 1]])
DISTINCT = tcore.tensor([[3, 1], [0, 1]])
MASK = tcore.arange(12).view(3, 4) % 5 < 2


def write_through_a_transposed_part(x):
    y = x * x
    earlier = y[1]
    y[:, :3].t_().unsqueeze_(0)[0, 2].mul_(x[:, 0])
    return y.t_() * earlier[:, None]


FUNCTIONS = {
    "shape changed in place": lambda x: x.clone().unsqueeze_(1).transpose_(0, 2).squeeze_(),
    "shape of a view changed in place": write_through_a_transposed_part,
    "view": lambda x: x.view(2, 6).t(),
    "reshape that copies": lambda x: x.t().reshape(-1),
    "squeeze": lambda x: x.unsqueeze(1).unsqueeze(0).squeeze(2).squeeze(),
    "expand": lambda x: x[:, :1].expand(2, 3, 2),
    "permute": lambda x: x.view(2, 3, 2).permute(1, 2, 0),
    "select": lambda x: x.select(1, -1),
    "slice": lambda x: x[1:, ::3],
    "narrow": lambda x: x.narrow(1, -2, 2),
    "diagonal": lambda x: x.diagonal(1),
    "unfold": lambda x: x.unfold(1, 3, 1),
    "as_strided with overlap": lambda x: x.as_strided((2, 3, 3), (0, 1, 2), 1),
    "as_strided of expanded": lambda x: x[1].expand(3, 4).as_strided((2, 2), (1, 2)),
    "as_strided of windows": lambda x: x.view(-1).unfold(0, 3, 1).as_strided((5,), (2,)),
    "complex": lambda x: tcore.view_as_real(tcore.view_as_complex(x.view(6, 2)) * 1j).t(),
    "split": lambda x: x.split([1, 2, 1], 1)[1],
    "chunk": lambda x: x.chunk(2)[1],
    "unbind": lambda x: x.unbind(1)[2],
    "cat": lambda x: tcore.cat([x, x[0, :0], x[:, :2]], -1),
    "stack": lambda x: tcore.stack([x[0], x[2]], -1),
    "select_scatter": lambda x: x.select_scatter(x[0], 0, 1),
    "slice_scatter": lambda x: x.slice_scatter(x[:, :2], 1, 1, step=2),
    "index": lambda x: ops.index(x, [None, ELEMENTS]),
    "masked_select": lambda x: x.masked_select(MASK),
    "index_put": lambda x: x.index_put((ORDER[:2],), x[0]),
    "index_put of a mask": lambda x: x.index_put((MASK,), x[0, 3]),
    "index_put that adds": lambda x: x.index_put((ROWS,), x, accumulate=True),
    "index_select": lambda x: x.index_select(1, ROWS),
    "index_add": lambda x: x.index_add(0, ROWS, x, alpha=3),
    "index_copy": lambda x: x.index_copy(1, ORDER, x[:, 1:]),
    "index_fill": lambda x: x.index_fill(0, ROWS, x[1, 1]),
    "gather": lambda x: x.gather(1, ELEMENTS),
    "scatter from a larger source": lambda x: x.scatter(1, DISTINCT, x),
    "scatter of a value": lambda x: x.scatter(1, ELEMENTS, 2.0),
    "scatter_add": lambda x: x.scatter_add(1, ELEMENTS, x[1:, 2:]),
    "flip": lambda x: x.flip(1),
    "roll": lambda x: x.roll(1, 1),
    "repeat": lambda x: x.repeat(2, 1, 2),
    "repeat_interleave": lambda x: x.repeat_interleave(ROWS, 0),
    "triangles": lambda x: x.tril(1).triu(),
    "diag_embed": lambda x: x[0].diag_embed(-1),
    "constant pad": lambda x: ops.pad(x, (2, -1), value=3.0),
    "replicate pad": lambda x: ops.pad(x[None], (-1, 2, 3, 1), "replicate"),
    "circular pad": lambda x: ops.pad(x[None], (-1, 2, 3, 1), "circular"),
    "reflect pad": lambda x: ops.pad(x, (2, 1), "reflect"),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_match_finite_differences(name):
    x = tcore.linspace(-1, 2, 12, dtype=tcore.float64).view(3, 4).clone().requires_grad_()
    assert tautograd.gradcheck(FUNCTIONS[name], (x,))
    assert tautograd.gradgradcheck(FUNCTIONS[name], (x,))


def test_resizing_is_refused_when_a_gradient_is_needed():
    y = tcore.ones(2, 2, requires_grad=True) * 2
    with pytest.raises(RuntimeError, match="resize_"):
        y.resize_(4)
    assert y.shape == (2, 2)
