import operator
import subprocess
import sys

import numpy as np
import pytest

import tcore


def test_sizes_may_be_spread_listed_or_held_in_other_integers():
    class Traced(int):
        pass

    x = tcore.arange(6)
    for sizes in [(2, 3), ((2, 3),), ([2, -1],), (np.int8(2), Traced(3)), (tcore.tensor(2), 3)]:
        assert x.view(*sizes).shape == (2, 3)
    assert x.view(2, 3).sum(axis=1, keepdims=True).tolist() == [[3], [12]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: tcore.mv(x), "mv: the argument 'vec' is missing"),
        (lambda x: tcore.mv(x, 1), "mv: the argument 'vec' must be a tensor, not int"),
        (lambda x: x.unsqueeze(0, dim=0), "unsqueeze: the argument 'dim' is given twice"),
        (lambda x: x.tanh(fast=True), "tanh: there is no argument 'fast'"),
        (
            lambda x: tcore.zeros(2, 1.5),
            r"zeros: .*'size' must be a list of ints, not \(int, float",
        ),
        (lambda x: tcore.cat([x, None]), "cat: .* not list of Tensor and NoneType"),
        (lambda x: x.view("a"), r"view: the arguments \(str\) fit none of:\n  view"),
        (lambda x: tcore.Tensor.tanh(), "tanh: the argument 'input' is missing"),
    ],
)
def test_a_call_that_does_not_fit_says_why(call, words):
    with pytest.raises(TypeError, match=words):
        call(tcore.ones(2, 2))


def test_errors_start_with_the_op_that_the_user_called():
    with pytest.raises(RuntimeError, match=r"^matmul: .*\(2, 3\).*\(4, 5\)"):
        tcore.ones(2, 3) @ tcore.ones(4, 5)
    with pytest.raises(RuntimeError, match=r"^multiply: cannot broadcast \(2,\) with \(3,\)"):
        tcore.multiply(tcore.ones(2), tcore.ones(3))


BINARY = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le eq ne gt ge"


@pytest.mark.parametrize("name", BINARY.split())
def test_operators_agree_with_numpy_on_either_side(name):
    apply, a, b = getattr(operator, name), np.array([1, 2, 4]), np.array([2, 2, 1])
    x, y = tcore.tensor(a), tcore.tensor(b)
    assert apply(x, y).tolist() == apply(a, b).tolist()
    assert apply(x, 2).tolist() == apply(a, 2).tolist()
    assert apply(2, x).tolist() == apply(2, a).tolist()


def test_in_place_forms_return_the_tensor_and_count_one_version():
    x = before = tcore.ones(2, 2)
    view = x[0]
    x += 1
    assert x.tril_() is before and x.tolist() == [[2, 0], [2, 2]]
    assert x._version == view._version == 2
    x.data.add_(1)
    assert x._version == 2


def test_out_is_resized_cast_and_returned():
    x, values, indices = tcore.tensor([[1.0, 3.0]]), tcore.empty(0), tcore.empty(0).long()
    result = tcore.max(x, 1, out=(values, indices))
    assert result.values is values and (values.tolist(), indices.tolist()) == ([3], [1])
    with pytest.warns(UserWarning, match="resized"):
        tcore.cat([x, x], out=values)
    with pytest.raises(RuntimeError, match="overlaps an input"):
        tcore.cat([x, x], out=x)
    with pytest.raises(RuntimeError, match="cannot be cast"):
        tcore.cat([x, x], out=indices)
    with pytest.raises(RuntimeError, match="out= cannot be differentiated"):
        tcore.tanh(x.requires_grad_(), out=values)


def test_size_stays_a_size():
    shape = tcore.ones(2, 3).shape
    for derived in (shape[1:], shape + (4,), (4,) + shape, shape * 2):  # noqa: RUF005
        assert type(derived) is tcore.Size
    assert (shape.numel(), repr(shape)) == (6, "tcore.Size([2, 3])")


def test_every_public_tensor_function_has_a_schema_entry():
    not_ops = {"tensor", "as_tensor", "asarray", "from_numpy", "frombuffer", "from_dlpack"}
    not_ops |= {"get_rng_state", "from_file", "detach_"}  # the last changes only the object
    not_ops |= {f"sparse_{kind}_tensor" for kind in ("compressed", "coo", "csc", "csr")}
    not_ops |= {"dsmm", "spmm"}
    for name in dir(tcore):
        function = getattr(tcore, name)
        if getattr(function, "__annotations__", {}).get("return") == "Tensor":
            assert name in not_ops or hasattr(tcore.ops, name)
    assert tcore.tanh.signatures[0] == "tanh(Tensor input) -> Tensor"
    assert "hyperbolic tangent" in tcore.tanh.__doc__


def test_import_loads_neither_numpy_nor_threads():
    code = (
        "import os, sys, tcore; print('numpy' in sys.modules, len(os.listdir('/proc/self/task')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"1"]


def test_exit_does_not_wait_for_or_crash_a_daemon_thread_in_a_kernel():
    code = """if True:
        import threading, tcore
        def work(x=tcore.ones(300, 300)):
            while True:
                x @ x
                started.set()
        started = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
    """
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
