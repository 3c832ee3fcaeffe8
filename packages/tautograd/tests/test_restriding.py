import pytest

import tautograd
import tcore


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * x).as_strided_((2, 2), (1, 2), 1),
        lambda x: tcore.as_strided_(x * x, (3, 2), (1, 1)) * 2,
        lambda x: (x * x)[1].as_strided_((2,), (2,)),
        lambda x: (x * x).swapaxes_(0, 1),
    ],
)
def test_new_strides_in_place_are_differentiated(function):
    x = tcore.linspace(0.1, 1, 6, dtype=tcore.float64).view(2, 3).requires_grad_()
    assert tautograd.gradcheck(function, (x,))
