import sys

import pytest

import tcore


@pytest.mark.parametrize(
    ("mode", "level", "enabled", "warns"),
    [("warn", 1, True, True), (2, 2, True, False), ("default", 0, False, False)],
)
def test_debug_mode_is_the_deterministic_switch(mode, level, enabled, warns):
    tcore.set_deterministic_debug_mode(mode)
    try:
        assert tcore.get_deterministic_debug_mode() == level
        assert tcore.are_deterministic_algorithms_enabled() is enabled
        assert tcore.is_deterministic_algorithms_warn_only_enabled() is warns
    finally:
        tcore.use_deterministic_algorithms(False)


def test_matmul_precision_and_allow_tf32_are_one_setting():
    tcore.set_float32_matmul_precision("medium")
    assert tcore.backends.cuda.matmul.allow_tf32
    with pytest.warns(UserWarning, match="low"):
        tcore.set_float32_matmul_precision("low")
    assert tcore.get_float32_matmul_precision() == "medium"
    tcore.backends.cuda.matmul.allow_tf32 = False
    assert tcore.get_float32_matmul_precision() == "highest"


def test_every_thread_flushes_denormals_while_asked_to():
    small, threads = (
        tcore.full((1 << 20,), sys.float_info.min, dtype=tcore.float64),
        tcore.get_num_threads(),
    )
    tcore.set_num_threads(3)
    try:
        assert (small / 4).all()
        assert tcore.set_flush_denormal(True)
        flushed = small / 4
        tcore.set_flush_denormal(False)
        assert not flushed.any()
        assert (small / 4).all()
    finally:
        tcore.set_flush_denormal(False)
        tcore.set_num_threads(threads)


@pytest.mark.parametrize(
    ("function", "value", "error"),
    [
        (tcore.use_deterministic_algorithms, 1, TypeError),
        (tcore.set_deterministic_debug_mode, 3, RuntimeError),
        (tcore.set_deterministic_debug_mode, 1.0, TypeError),
        (tcore.set_num_interop_threads, 0, RuntimeError),
        (tcore.set_warn_always, 1, RuntimeError),
    ],
)
def test_bad_values_raise(function, value, error):
    with pytest.raises(error, match=function.__name__):
        function(value)
