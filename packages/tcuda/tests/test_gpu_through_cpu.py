"""The ops that go through the CPU give the CPU's results, and say so once."""

import pytest
from device_under_test import ROOT, run_apart
from parity import check, sample
from suite import CPU_ONLY

import tcore
from codegen.schema import load_schema
from tcore import linalg
from tcuda import _C, _launchers
from tcuda._launchers import through_cpu

pytestmark = pytest.mark.filterwarnings("ignore:.*has no GPU kernel")


def positive_definite(x):
    return x @ x.mT + 4 * tcore.eye(4, device=x.device)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: linalg.cholesky(positive_definite(x)),
        lambda x: linalg.inv(positive_definite(x)),
        lambda x: linalg.solve(positive_definite(x), x),
        lambda x: linalg.lu(x),
        lambda x: linalg.qr(x),
        lambda x: tcore.ormqr(*tcore.geqrf(x.detach()), x),
        lambda x: linalg.svdvals(x),
        lambda x: linalg.eigvalsh(positive_definite(x)),
        lambda x: tcore.fft.irfft(tcore.fft.fft(tcore.fft.rfft(x), dim=0)),
    ],
)
def test_results_and_gradients(function):
    check(function, sample(2, 4, 4, dtype=tcore.float64), grad=True)


def test_solvers_without_gradients():
    x = sample(2, 4, 4, dtype=tcore.float64)
    check(lambda x: linalg.ldl_solve(*linalg.ldl_factor(positive_definite(x)), x), x)
    check(lambda x: linalg.lstsq(x, x * x).solution, x)


def test_a_singular_matrix_raises():
    with pytest.raises(linalg.LinAlgError):
        linalg.inv(tcore.zeros(2, 2, device="cuda"))


def test_it_warns_once():
    done = run_apart(
        "import warnings; warnings.simplefilter('always')\n"
        "for _ in range(3): tcore.fft.rfft(tcore.ones(4, device='cuda'))"
    )
    assert done.stderr.count("has no GPU kernel") == 1, done.stderr


def test_every_native_op_has_a_kernel_or_is_documented_as_going_through_the_cpu():
    entries = load_schema().entries
    native = [e for e in entries if e.kernel or e.pointwise or e.reduce]
    needed = {signature.full_name for e in native for signature in (e.op, *e.also)}
    assert needed - CPU_ONLY == {*_C.native_ops(), *_launchers.table()}
    slow = [*through_cpu.OPS, *(e.op.name for e in entries if e.python)]
    slow.remove("_linalg_require")  # which only reads a status
    page = (ROOT / "docs" / "tcuda.md").read_text("utf-8")
    assert [name for name in slow if f"`{name}`" not in page] == []
