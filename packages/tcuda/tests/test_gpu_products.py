"""Matrix and vector products: by cuBLAS on a GPU, and by the plain kernels on the simulator."""

import pytest
from device_under_test import has_libraries, is_simulated, run_apart
from parity import FLOATS, INEXACT, assert_alike, check, for_dtypes, sample, with_gaps

import tcore
import tcuda

NUMBERS = ("float32", "int64", *INEXACT[1:], "int32", "uint8", "int8", "int16")
LAYOUTS = {
    "rows": lambda x: x,
    "columns": lambda x: x.mT.contiguous().mT,
    "padded": lambda x: tcore.cat([x, x], -1)[..., 1 : 1 + x.shape[-1]].copy_(x),
    "gaps": with_gaps,
    "repeated": lambda x: x[..., :1, :].expand(x.shape),
}


@for_dtypes(*NUMBERS)
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(3, 5, 2), (64, 48, 128), (65, 33, 70), (1, 40, 70), (70, 40, 1), (90, 1, 70), (2, 300, 3)],
)
def test_mm_of_each_size(dtype, m, k, n):
    check(tcore.mm, sample(m, k, dtype=dtype), sample(k, n, dtype=dtype))


@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", LAYOUTS)
@pytest.mark.parametrize(("m", "n"), [(9, 20), (1, 20), (20, 1)])
def test_factors_may_have_any_strides(left, right, m, n):
    a, b = LAYOUTS[left](sample(3, m, 36)), LAYOUTS[right](sample(3, 36, n))
    check(tcore.bmm, a, b)
    check(tcore.mm, a[1], b[1])
    check(tcore.bmm, a, b[:1].expand(b.shape))


@for_dtypes("float32", "complex64", *FLOATS[1:], "complex128")
@pytest.mark.parametrize("shape", [(), (24,), (8, 1), (8, 24)])
@pytest.mark.parametrize(("beta", "alpha"), [(1, 1), (0.5, -2)])
def test_addends_are_broadcast_and_scaled(dtype, shape, beta, alpha):
    addend = sample(*shape, dtype=dtype)
    a, b = sample(2, 8, 40, dtype=dtype), sample(2, 40, 24, dtype=dtype)
    check(tcore.addmm, addend, a[0], b[0], beta=beta, alpha=alpha, grad=True)
    check(tcore.baddbmm, with_gaps(addend), a, b, beta=beta, alpha=alpha)


@for_dtypes("complex64", "int64")
def test_factors_have_the_kind_of_the_dtype(dtype):
    beta, alpha = (2j, 1 - 3j) if dtype.is_complex else (3, -2)
    operands = [sample(*shape, dtype=dtype) for shape in [(7, 9), (7, 40), (40, 9)]]
    check(tcore.addmm, *operands, beta=beta, alpha=alpha)


@pytest.mark.parametrize("k", [4, 40])
def test_a_term_with_a_zero_factor_hides_its_nans(k):
    a, b, nans = sample(9, k), sample(k, 9), tcore.full((9, 9), tcore.nan)
    check(tcore.addmm, nans, a, b, beta=0)
    check(tcore.addmm, sample(9), a * tcore.nan, b, alpha=0)


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (3, 0, 2), (3, 2, 0), (70, 0, 70)])
def test_empty_products(m, k, n):
    a, b = sample(m, k), sample(k, n)
    check(tcore.mm, a, b, grad=True)
    check(tcore.addmm, sample(n), a, b, beta=2)
    check(tcore.ops.linear, a, b.T, sample(n))
    check(tcore.bmm, sample(0, m, k), sample(0, k, n))


@for_dtypes("float32", "bfloat16", "int64", *INEXACT[2:])
@pytest.mark.parametrize("k", [0, 7, 100, 9000])
def test_products_with_vectors(dtype, k):
    matrix, vector = sample(20, k, dtype=dtype), sample(k, dtype=dtype)
    check(tcore.dot, vector, with_gaps(vector))
    check(tcore.mv, matrix, with_gaps(vector))
    check(tcore.addmv, sample(20, dtype=dtype), LAYOUTS["columns"](matrix), vector, beta=2, alpha=3)


@for_dtypes(*FLOATS)
@pytest.mark.parametrize("leading", [(), (16,), (2, 8)])
@pytest.mark.parametrize("bias", [None, (), (48,)])
def test_linear(dtype, leading, bias):
    bias = None if bias is None else sample(*bias, dtype=dtype)
    x, weight = sample(*leading, 40, dtype=dtype), sample(48, 40, dtype=dtype)
    check(tcore.ops.linear, x, weight, bias, grad=True)
    check(tcore.ops.linear, with_gaps(x), weight, bias)


@pytest.mark.parametrize(
    ("weight", "bias"), [((5, 40), (2, 1, 5)), ((5, 40), (3, 1)), ((40,), (3,)), ((1, 40), (1,))]
)
def test_linear_broadcasts_any_bias(weight, bias):
    check(tcore.ops.linear, sample(2, 3, 40), sample(*weight), sample(*bias))


def test_a_bias_need_not_be_aligned_or_stay_in_one_place():
    x, weight, biases = sample(64, 64), sample(64, 64, seed=1), sample(3, 65)
    check(lambda x, w, b: [tcore.ops.linear(x, w, row[:64]) for row in b], x, weight, biases)


def test_halves_are_summed_in_float32():
    ones = tcore.ones(8, 1024, dtype=tcore.bfloat16, device="cuda")
    assert (ones @ ones.T).cpu().eq(1024).all()


def test_out_dtype_keeps_the_float32_sums():
    a, b = sample(9, 40, dtype=tcore.bfloat16), sample(40, 9, dtype=tcore.bfloat16)
    assert_alike(tcore.mm(a.cuda(), b.cuda(), out_dtype=tcore.float32), a.float() @ b.float())


def test_mixed_devices_are_refused():
    with pytest.raises(RuntimeError, match="cpu"):
        sample(3, 3).cuda() @ sample(3, 3)


@for_dtypes(*INEXACT)
def test_cublas_runs_wherever_it_is(dtype):
    x = sample(2, 64, 64, dtype=dtype).cuda()
    before = tcuda.library_calls()["cublas"]
    x @ x.mT, x[0] @ x[1], tcore.ops.linear(x, x[0], x[0, 0]), x[0] @ x[0, 0]
    assert tcuda.library_calls()["cublas"] - before == (4 if has_libraries() else 0)


def test_tf32_is_used_only_when_allowed(monkeypatch):
    # TF32 keeps 10 bits after the point, so it loses the small term.
    x, identity = tcore.full((1024, 1024), 1 + 2**-15), tcore.eye(1024)
    if is_simulated():
        x, identity = x[:64, :64], identity[:64, :64]
    assert tcore.equal((x.cuda() @ identity.cuda()).cpu(), x)
    monkeypatch.setattr(tcore.backends.cuda.matmul, "allow_tf32", True)
    assert tcore.equal((x.cuda() @ identity.cuda()).cpu(), x) == is_simulated()


def test_a_missing_library_is_named_once_and_the_plain_kernel_runs():
    done = run_apart(
        "import os, warnings; from tcuda import _libraries\n"
        "x = tcore.ones(40, 40).cuda(); x[:2, :2] @ x[:2, :2]\n"
        "os.environ.pop('TCUDA_NO_LIBRARIES', None); find = _libraries.find\n"
        "_libraries.find = lambda wheel, name: None if 'cublas' in wheel else find(wheel, name)\n"
        "warnings.simplefilter('always')\n"
        "print((x @ x @ x).cpu().unique().tolist(), tcuda.library_calls()['cublas'])"
    )
    assert done.stdout.strip() == "[1600.0] 0", done.stderr
    assert done.stderr.count("pip install nvidia-cublas") == 1
