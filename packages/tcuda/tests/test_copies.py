"""Making tensors on a GPU, and copying within, to and from one."""

import pytest
from parity import EVERY, assert_alike, check, for_dtypes, sample, with_gaps

import tcore
import tcuda

LIMITED = ("float8_e4m3fn", "uint16", "uint32", "uint64", "complex32", "float8_e5m2")


@for_dtypes(*EVERY)
def test_factories(dtype):
    def make(x):
        like = {"dtype": dtype, "device": x.device}
        spaced = (
            [tcore.linspace(-1 * dtype.is_signed, 8, 10, **like)] if dtype != tcore.bool else []
        )
        if dtype != tcore.bool and not dtype.is_complex:
            spaced.append(tcore.arange(1, 70, 3, **like))
        constant = [
            tcore.zeros(3, 5, **like),
            tcore.ones(0, 2, **like),
            tcore.full((9,), 1, **like),
        ]
        alike = [tcore.zeros_like(x), tcore.ones_like(x), tcore.full_like(x, 1)]
        return spaced, constant, alike, tcore.eye(3, 5, **like)

    check(make, with_gaps(sample(4, 5, dtype=dtype)))


@for_dtypes(*EVERY)
def test_fills_and_copies(dtype):
    x = sample(37, 3, 40, dtype=dtype)
    check(lambda x: (x[0].fill_(1), x[:, 1].zero_(), x[5].fill_(x[7, 0, 0])), x)
    check(lambda x: (x.clone(), x.permute(2, 1, 0).contiguous(), x.transpose(0, 1).reshape(-1)), x)
    check(lambda x, y: x.copy_(y), with_gaps(x), sample(40, dtype=dtype))
    check(lambda x: x[1:].copy_(x[:-1]), x)


@for_dtypes(*EVERY[1:])
def test_casts(dtype):
    check(
        lambda x: (x.to(dtype), x.t().to(dtype, memory_format=tcore.contiguous_format)),
        sample(33, 20).abs() * 9,
    )
    check(
        lambda x: x.to(tcore.complex128 if dtype.is_complex else tcore.float32),
        sample(50, dtype=dtype),
    )


@for_dtypes(*LIMITED)
def test_limited_dtypes_are_cast_as_on_the_cpu(dtype):
    x = sample(200).abs() * 50
    assert x.cuda().to(dtype).view(tcore.uint8).tolist() == x.to(dtype).view(tcore.uint8).tolist()
    assert (
        x.to(dtype).cuda().to(tcore.complex64).tolist() == x.to(dtype).to(tcore.complex64).tolist()
    )


def test_a_fill_keeps_the_sign_of_zero():
    assert tcore.full((3,), -0.0, device="cuda").signbit().all()


@pytest.mark.parametrize("target_has_gaps", [False, True])
@pytest.mark.parametrize(
    "source",
    [sample(6, 5), with_gaps(sample(6, 5)), sample(5).double(), sample(5, 6).t(), sample()],
)
def test_copies_between_devices(source, target_has_gaps):
    last = f"cuda:{tcuda.device_count() - 1}"
    for start, end in [("cpu", "cuda:0"), ("cuda:0", "cpu"), ("cuda:0", last)]:
        target = tcore.empty(6, 5, device=end)
        target = with_gaps(target) if target_has_gaps else target
        assert target.copy_(source.to(start)).tolist() == source.float().expand(6, 5).tolist()


def test_a_storage_grows_with_its_contents():
    x = tcore.arange(4.0, device="cuda")
    assert x.resize_(3000)[:4].tolist() == [0, 1, 2, 3]


def test_a_gradient_returns_to_the_device_of_its_leaf():
    x = sample(3).requires_grad_()
    x.cuda().square().sum().backward()
    assert_alike(x.grad.cuda(), 2 * x)
    assert x.grad.is_cpu


def test_mixing_devices_names_both():
    with pytest.raises(RuntimeError, match="cuda:0 and cpu"):
        tcore.ones(2, device="cuda") + tcore.ones(2)
    with pytest.raises(RuntimeError, match="cuda:0 and cpu"):
        tcore.tensor(1.0).add_(tcore.ones((), device="cuda"))
    with pytest.raises(RuntimeError, match="no cuda:63"):
        tcore.ones(2, device="cuda:63")
