"""A large plane of halves is converted in parts, and must give what float32 gives."""

import pytest

import tcore
import tnn.functional as F

CALLS = {
    "mean": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    "adaptive mean": lambda x: F.adaptive_avg_pool2d(x, (7, 3)),
    "maximum": lambda x: F.max_pool2d(x, 3, 2, 1, dilation=2, return_indices=True),
    "adaptive maximum": lambda x: F.adaptive_max_pool2d(x, (5, 9), return_indices=True),
    "global mean": lambda x: F.adaptive_avg_pool2d(x, 1),
    "global maximum": lambda x: F.adaptive_max_pool2d(x, (1, 2), return_indices=True),
    "volume": lambda x: F.max_pool3d(x.view(1, 2, 7, 73, -1), 3, 2, 1, return_indices=True),
    "bilinear": lambda x: F.interpolate(x, (200, 150), mode="bilinear"),
    "bicubic": lambda x: F.interpolate(x, (99, 700), mode="bicubic", antialias=True),
}


@pytest.mark.parametrize("layout", [tcore.contiguous_format, tcore.channels_last])
@pytest.mark.parametrize("name", CALLS)
def test_parts_give_the_result_of_the_whole(name, layout):
    tcore.manual_seed(0)
    x = tcore.randn(1, 2, 511, 403).to(tcore.bfloat16, memory_format=layout)
    got, wanted = CALLS[name](x), CALLS[name](x.float())
    if isinstance(got, tuple):
        assert tcore.equal(got[1], wanted[1])
        got, wanted = got[0], wanted[0]
    tcore.testing.assert_close(got, wanted.bfloat16())
