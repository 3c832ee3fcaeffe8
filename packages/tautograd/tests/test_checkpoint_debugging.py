import pytest

import tcore
from tautograd.checkpoint import CheckpointError, checkpoint


def test_debug_lists_the_ops_of_both_runs():
    steps = iter([lambda x: (x + 1).sin(), lambda x: (x[:1] * 2).sin()])
    x = tcore.ones(3, requires_grad=True)
    y = checkpoint(lambda x: next(steps)(x), x, use_reentrant=False, debug=True)
    with pytest.raises(CheckpointError, match=r"(?s)first run:.*aten.add.*second run:.*aten.mul"):
        y.sum().backward()


def test_debug_leaves_gradients_alone():
    x = tcore.zeros(2, requires_grad=True)
    checkpoint(lambda x: x.sin().exp(), x, use_reentrant=False, debug=True).sum().backward()
    assert x.grad.tolist() == [1, 1]
