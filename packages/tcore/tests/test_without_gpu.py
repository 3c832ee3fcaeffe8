"""Without tcuda, the GPU's namespaces answer as they do in PyTorch's CPU build."""

import importlib
import sys
from types import SimpleNamespace

import pytest

import tcore
from tcore import _plugins, accelerator, backends
from tcore.cuda import _absent as cuda


@pytest.fixture(autouse=True)
def _without_tcuda(monkeypatch):
    """These hold whether or not tcuda is installed."""
    find = _plugins.find
    monkeypatch.setattr(_plugins, "find", lambda name: None if name == "tcuda" else find(name))
    for name in ("cuda", "version"):
        monkeypatch.setattr(tcore, name, getattr(tcore, name))
        monkeypatch.delitem(sys.modules, f"tcore.{name}")
        importlib.import_module(f"tcore.{name}")


def test_questions_are_answered():
    assert (cuda.is_available(), cuda.device_count(), cuda.memory_allocated()) == (False, 0, 0)
    assert (accelerator.is_available(), accelerator.current_accelerator()) == (False, None)
    assert (backends.cuda.is_built(), backends.cudnn.is_available()) == (False, False)
    assert (tcore.version.cuda, backends.cudnn.version()) == (None, None)
    assert tcore.cuda.is_available is cuda.is_available
    assert not hasattr(tcore.cuda, "no_such_name")


def test_seeding_leaves_the_cpu_generator_alone():
    tcore.manual_seed(1)
    expected = tcore.rand(3).tolist()
    tcore.manual_seed(1)
    cuda.manual_seed_all(2)
    cuda.set_rng_state_all(cuda.get_rng_state_all())
    with cuda.device(-1), cuda.stream(None):
        assert tcore.rand(3).tolist() == expected


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (cuda.current_device, AssertionError),
        (cuda.synchronize, AssertionError),
        (cuda.Stream, RuntimeError),
        (cuda.device("cuda:0").__enter__, RuntimeError),
        (lambda: cuda.set_device(0), AttributeError),
        (accelerator.synchronize, RuntimeError),
        (lambda: tcore.ones(1).pin_memory(), RuntimeError),
        (lambda: tcore.ones(1, pin_memory=True), RuntimeError),
        (lambda: tcore.Stream("cuda"), RuntimeError),
    ],
)
def test_real_use_names_tcuda(use, error):
    with pytest.raises(error, match="tcuda"):
        use()


def test_device_of_another_kind_is_refused():
    with pytest.raises(ValueError, match="'cpu'"):
        cuda.device("cpu")


def test_cudnn_flags_are_restored_after_an_error():
    with pytest.raises(KeyError), backends.cudnn.flags(benchmark=True):
        assert (backends.cudnn.enabled, backends.cudnn.benchmark) == (False, True)
        raise KeyError
    assert (backends.cudnn.enabled, backends.cudnn.benchmark) == (True, False)


def test_only_an_algorithm_of_that_pass_can_be_pinned():
    with pytest.raises(ValueError, match="'gemm'"), backends.cudnn.algorithms(backward_data="gemm"):
        pass


def test_fp32_precision_is_another_spelling_of_allow_tf32():
    matmul = backends.cuda.matmul
    for precision in ("tf32", "ieee", "none"):
        matmul.fp32_precision = precision
        assert (matmul.fp32_precision, matmul.allow_tf32) == (precision, precision == "tf32")
    with pytest.raises(RuntimeError, match="'half'"):
        matmul.fp32_precision = "half"


def test_capability_has_pytorchs_name():
    names = {"baseline": "DEFAULT", "neon": "DEFAULT", "avx2": "AVX2", "avx512": "AVX512"}
    assert backends.cpu.get_cpu_capability() == names[backends.cpu.isa_name()]


def test_an_installed_tcuda_takes_over(monkeypatch):
    tcuda = SimpleNamespace(device_count=lambda: 2, Stream=type("Stream", (), {}))
    monkeypatch.setattr(_plugins, "find", {"tcuda": tcuda}.get)
    del sys.modules["tcore.cuda"]
    forwarding = importlib.import_module("tcore.cuda")
    assert forwarding.Stream is tcuda.Stream
    assert (forwarding.device_count(), accelerator.device_count()) == (2, 2)
