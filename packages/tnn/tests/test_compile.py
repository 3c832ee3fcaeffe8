import copy
import ctypes
import io
import os
import pickle
import threading
import traceback
import weakref

import numpy as np
import pytest

import tautograd
import tcore
import tnn
from tcore import fusion

N = 40_000


def ramp(count=N):
    return tcore.arange(count, dtype=tcore.float32)


def work_of(function, *args):
    """(ops queued, passes, results stored) in one compiled call."""
    before = fusion.counts()
    result = tnn.compile(function)(*args)
    work = tuple(now - then for now, then in zip(fusion.counts(), before, strict=True))
    del result
    return work


def named_steps(x):
    a = x * 2
    b = a + 1
    return (a * b).tanh()


def long_chain(x):
    for _ in range(50):
        x = x * 1.0
    return x


@pytest.mark.parametrize(
    ("function", "work"),
    [
        (named_steps, (4, 1, 1)),
        (lambda x: ((a := x * 2), a + 1), (2, 1, 2)),
        (lambda x: x.sin() + x.cos(), (3, 1, 1)),
        (lambda x: (x * 2).view(200, -1).add_(x[:200]).relu_(), (3, 1, 1)),
        (lambda x: x[:200, None] * x[:200] + 1, (2, 1, 1)),
        (lambda x: tcore.where((x > 5) & (x < 9), x, 0), (4, 1, 1)),
        (lambda x: (x * 2 + 1).sum(), (2, 1, 1)),
        (lambda x: [x * 2, None][1], (1, 0, 0)),
        (lambda x: x[:100] * 2 + 1, (0, 0, 0)),
        (lambda x: (x.long() * 3 - 1).clamp(max=9) & 5, (4, 1, 1)),
        (long_chain, (50, 3, 3)),
    ],
)
def test_a_chain_is_one_pass_that_stores_only_what_is_held(function, work):
    assert work_of(function, ramp()) == work


def saved_and_loaded(y):
    tcore.save(y, file := io.BytesIO())
    return tcore.load(io.BytesIO(file.getvalue()))[3]


@pytest.mark.parametrize(
    "read",
    [
        lambda y: y[3].item(),
        lambda y: y.tolist()[3],
        lambda y: y.numpy()[3],
        lambda y: np.from_dlpack(y)[3],
        lambda y: ctypes.c_float.from_address(y.data_ptr() + 12).value,
        lambda y: ctypes.c_float.from_address(y.untyped_storage().data_ptr() + 12).value,
        lambda y: (y[:8] + 0)[3],
        lambda y: y.view(tcore.int32).add(0).view(tcore.float32)[3],
        lambda y: y.share_memory_()[3],
        lambda y: y.resize_(2 * N)[3],
        lambda y: tcore.empty(0).set_(y.untyped_storage())[3],
        lambda y: tcore.cat([y, y])[3],
        lambda y: pickle.loads(pickle.dumps(y))[3],
        lambda y: copy.deepcopy(y)[3],
        saved_and_loaded,
    ],
)
def test_every_way_of_reading_finishes_the_work(read):
    assert tnn.compile(lambda x: float(read(x * 2 + 1)))(ramp()) == 7


def in_a_thread(function, *args):
    thread = threading.Thread(target=function, args=args)
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.zero_(),
        lambda x: x.mul_(3),
        lambda x: x[2:5].add_(1),
        lambda x: x.data.fill_(5),
        lambda x: x.__setitem__(3, 9),
        lambda x: tcore.ones(N, out=x),
        lambda x: tcore.neg(x, out=x),
        lambda x: x.numpy().fill(0),
        lambda x: x.untyped_storage().fill_(0),
        lambda x: ctypes.memset(x.data_ptr(), 0, 64),
        lambda x: x.uniform_(),
        lambda x: x.resize_(5),
        lambda x: setattr(x, "data", tcore.zeros(3)),
        lambda x: tcore.swap_tensors(x, tcore.zeros(3)),
        lambda x: in_a_thread(x.mul_, 3),
    ],
)
def test_a_change_to_an_input_comes_after_the_ops_that_read_it(change):
    @tnn.compile
    def function(x):
        y = x * 2 + 1
        change(x)
        return y

    assert function(ramp()).tolist() == list(range(1, 2 * N, 2))


def test_batch_norm_moves_its_statistics_after_the_ops_that_read_them():
    def function(x):
        norm = tnn.BatchNorm1d(200)
        y = x - norm.running_mean
        norm(x)
        return y

    x = ramp().view(200, 200)
    assert tnn.compile(function)(x).equal(x)


@pytest.mark.parametrize("imported", [True, False])
def test_an_op_on_memory_that_numpy_shares_runs_at_once(imported):
    x = tcore.from_numpy(array := np.ones(N, np.float32)) if imported else tcore.ones(N)
    array = array if imported else x.numpy()

    @tnn.compile
    def function():
        y = x * 2 + 1
        array[:] = 0
        return y

    assert function().unique().tolist() == [3]


def test_ops_on_shared_memory_are_not_queued():
    assert work_of(tcore.neg, ramp().share_memory_()) == (0, 0, 0)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda y: y + tcore.ones(3), "add"),
        (lambda y: -(y > 0), "bool"),
        (lambda y: (y > 0).add_(y), "can't be cast"),
        (lambda y: y.long() // y.long(), "ZeroDivisionError"),
        (lambda y: y.expand(2**40, N) + 1, "allocate"),
    ],
)
def test_an_error_is_raised_at_the_line_that_caused_it(bad, message):
    kept = []

    @tnn.compile
    def function(x):
        kept.append(x * 2)
        return bad(kept[0]) * 3

    with pytest.raises(RuntimeError, match=message) as caught:
        function(ramp())
    assert traceback.extract_tb(caught.tb)[-1].lineno == bad.__code__.co_firstlineno
    assert kept[0][3] == 6
    before = fusion.counts()
    ramp().neg()
    assert fusion.counts() == before


def test_python_runs_on_every_call():
    calls = []

    @tnn.compile
    def function(x):
        calls.append(len(x))
        return x + 1 if (x * 2).sum() > 0 else x - 1

    assert (function(ramp())[0], function(-ramp(N + 1))[0], calls) == (1, -1, [N, N + 1])


def test_the_queue_keeps_no_tensor_object_alive():
    @tnn.compile
    def function():
        x = ramp()
        y = x * 2
        watched, z = [weakref.ref(x), weakref.ref(y)], y + 1
        del x, y
        return [ref() for ref in watched], z[3].item()

    assert function() == ([None, None], 7)


def test_the_queue_is_bounded():
    def many_chains(x):
        before = fusion.counts().passes
        results = [x + i for i in range(100)]
        return fusion.counts().passes - before, results

    def many_inputs(x):
        before = fusion.counts().passes
        for _ in range(20):
            x = x + ramp()
        return fusion.counts().passes - before, x

    assert tnn.compile(many_chains)(ramp())[0] == 92
    assert tnn.compile(many_inputs)(ramp())[0] >= 3


def test_threads_share_pending_tensors():
    x, seen = ramp(1 << 20), []

    @tnn.compile
    def read(y):
        seen.append((y + 1)[-1].item())

    @tnn.compile
    def function():
        y = x * 2 + 1
        threads = [threading.Thread(target=read, args=(y,)) for _ in range(3)]
        for thread in threads:
            thread.start()
        read(y)
        for thread in threads:
            thread.join()

    for _ in range(10):
        function()
    assert seen == [2**21] * 40


def test_a_forked_child_finishes_the_chains_that_it_inherits():
    @tnn.compile
    def function(x):
        y = x * 2 + 1
        if not (child := os.fork()):
            os._exit(int(y[3]))
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), y[3].item()

    assert function(ramp()) == (7, 7)


def test_a_queued_op_keeps_the_treatment_of_subnormals_that_it_was_called_with():
    @tnn.compile
    def function(x):
        tcore.set_flush_denormal(True)
        y = x * 1e-40
        tcore.set_flush_denormal(False)
        return y + 0, x * 1e-40 + 0

    flushed, kept = function(tcore.ones(N))
    assert flushed[0] == 0 < kept[0]


def test_backward_of_compiled_code_is_fused_too():
    x = ramp().div(N).requires_grad_()
    (expected,) = tautograd.grad(named_steps(x).sum(), x)
    loss = tnn.compile(named_steps)(x).sum()
    before = fusion.counts()
    loss.backward()
    ops, passes, _ = np.subtract(fusion.counts(), before)
    assert ops > 2 * passes > 0
    assert x.grad.equal(expected)


@pytest.mark.parametrize("whole_step", [False, True])
def test_a_compiled_model_trains_to_the_same_bits(whole_step):
    class Gated(tnn.Linear):
        def forward(self, x):
            y = super().forward(x)
            return x + y * (1.702 * y).sigmoid()

    def train(wrap):
        tcore.manual_seed(0)
        model, x = tnn.Sequential(Gated(64, 64), Gated(64, 64)), tcore.randn(600, 64)
        optimizer = tnn.optim.RMSprop(model.parameters())
        forward = model if whole_step else wrap(model)

        def step():
            optimizer.zero_grad()
            forward(x).square().mean().backward()
            optimizer.step()

        for _ in range(3):
            (wrap(step) if whole_step else step)()
        return [p.tolist() for p in model.parameters()]

    assert train(tnn.compile) == train(lambda eager: eager)


def test_laziness_can_be_turned_off():
    assert work_of(tnn.compiler.disable(named_steps), ramp()) == (0, 0, 0)
    assert work_of(tnn.compile(named_steps, backend="eager"), ramp()) == (0, 0, 0)
    with tnn.compiler.set_stance("force_eager"):
        assert work_of(named_steps, ramp()) == (0, 0, 0)
    assert work_of(lambda x: tnn.compile(named_steps)(x) + 1, ramp()) == (5, 1, 1)


def test_a_compiled_module_shares_the_original():
    inner = tnn.Sequential(tnn.Tanh(), tnn.Sigmoid(), tnn.Dropout())
    module = tnn.compile(inner).eval()
    assert not inner.training
    for twin in (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        before = fusion.counts().ops
        assert twin(ramp()).equal(ramp().tanh().sigmoid())
        assert fusion.counts().ops == before + 2
    inner.compile()
    before = fusion.counts().ops
    inner(ramp())
    assert fusion.counts().ops == before + 2


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"mode": "fastest"}, RuntimeError),
        ({"backend": "tvm"}, RuntimeError),
        ({"backend": print}, NotImplementedError),
        ({"options": {"epilogue_fusion": True}}, NotImplementedError),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, error):
    with pytest.raises(error, match="compile: "):
        tnn.compile(named_steps, **options)
