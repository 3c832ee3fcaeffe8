"""Ops that add atomically, under `use_deterministic_algorithms`."""

import pytest
from parity import check, sample

import tcore
import tnn.functional as F


@pytest.fixture(autouse=True)
def _deterministic():
    tcore.use_deterministic_algorithms(True)
    yield
    tcore.use_deterministic_algorithms(False)


def test_overlapping_views_add_in_order():
    check(lambda x: (x.unfold(1, 3, 1), x.as_strided((4, 6), (2, 1), 3)), sample(3, 7), grad=True)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: F.adaptive_max_pool2d(x, 2),
        lambda x: F.grid_sample(x, x.new_zeros(1, 2, 2, 2), align_corners=True),
    ],
)
def test_a_gradient_with_no_ordered_kernel_raises_or_warns(layer):
    x = sample(1, 2, 5, 5).cuda().requires_grad_()
    with pytest.raises(RuntimeError, match="deterministic implementation"):
        layer(x).sum().backward()
    tcore.use_deterministic_algorithms(True, warn_only=True)
    with pytest.warns(UserWarning, match="deterministic implementation"):
        layer(x).sum().backward()
