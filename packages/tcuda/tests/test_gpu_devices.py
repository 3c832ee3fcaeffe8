"""Choosing a GPU, its generator, and what a process may do before and after the driver starts."""

import re
import subprocess
import sys
import threading

import pytest
from device_under_test import ROOT, run_apart

import tcore
import tcuda
from tcuda import _counting

LAST = tcuda.device_count() - 1


def passes(done):
    assert done.returncode == 0, done.stderr


def test_the_selected_device_is_per_thread_and_restored():
    seen = []
    with pytest.raises(KeyError), tcuda.device(f"cuda:{LAST}"):
        x = tcore.ones(1).cuda()
        other = threading.Thread(target=lambda: seen.append(tcuda.current_device()))
        other.start()
        other.join()
        raise KeyError
    assert (x.device, seen, tcuda.current_device()) == (tcore.device("cuda", LAST), [0], 0)
    with tcuda.device_of(x):
        assert tcore.accelerator.current_device_index() == LAST


@pytest.mark.parametrize(
    "use", [tcuda.set_device, tcuda.synchronize, tcuda.Stream, tcuda.memory_stats]
)
def test_bad_devices_are_refused(use):
    tcuda.init()
    with pytest.raises(RuntimeError, match="cuda:99"):
        use(99)
    with pytest.raises(ValueError, match="cpu"):
        use("cpu")


def test_properties_agree_with_each_other():
    found = tcuda.get_device_properties(0)
    assert (found.warp_size, found.max_threads_per_block) == (32, 1024)
    assert found.total_memory == tcuda.mem_get_info(0)[1]
    assert found.shared_memory_per_block <= found.shared_memory_per_block_optin
    assert f"sm_{found.major}{found.minor}" in tcuda.get_arch_list()
    assert tcuda.is_bf16_supported()
    assert not tcuda.can_device_access_peer(0, 0)


def test_generator_states_are_saved_and_restored():
    tcore.manual_seed(5)
    states = tcuda.get_rng_state_all()
    tcuda.manual_seed(6)
    assert [g.initial_seed() for g in tcore.cuda.default_generators] == [6] + [5] * LAST
    tcuda.set_rng_state_all(states)
    assert tcuda.initial_seed() == 5
    with pytest.raises(ValueError, match="2\\*\\*64"):
        tcuda.manual_seed(2**64)


def test_questions_and_seeds_start_no_driver_and_a_late_fork_says_why_it_fails():
    code = """
import os
def in_child():
    if (pid := os.fork()) == 0:
        try:
            tcore.manual_seed(1)
            tcore.ones(1, device="cuda").item()
        except RuntimeError as error:
            os._exit(2 if "spawn" in str(error) else 3)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

tcuda.manual_seed(3), tcore.manual_seed(4), tcuda.empty_cache(), tcuda.memory_allocated()
assert not tcuda.is_initialized()
count = tcuda.device_count()
if tcuda._counting.visible_gpus() is not None:
    assert not tcuda.is_initialized() and in_child() == 0
assert tcuda.initial_seed() == 4 and tcuda.device_count() == count
tcore.ones(1, device="cuda")
assert in_child() == 2
"""
    passes(run_apart(code))


def test_without_a_gpu_questions_are_answered_and_use_says_what_is_missing():
    code = """
import pytest, tcore, tcuda as cuda
assert not (cuda.is_available() or cuda.is_bf16_supported() or cuda.is_tf32_supported())
assert cuda.get_arch_list() == cuda.get_rng_state_all() == cuda.memory_snapshot() == []
assert cuda.default_generators == () and not cuda.memory_stats() and not cuda.memory_reserved()
cuda.seed_all(), cuda.set_rng_state(tcore.zeros(16).byte()), cuda.set_device(-1), cuda.empty_cache()
with cuda.device(-1), cuda.stream(None), cuda.nvtx.range("step"):
    assert set(tcore.cuda._absent.__all__) <= set(dir(cuda))
for use in (tcore.ones(1).cuda, tcore.ones(1).pin_memory, cuda.Stream, cuda.synchronize):
    with pytest.raises(RuntimeError, match="install version 580|no CUDA-capable device"):
        use()
"""
    hide = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''"
    command = [sys.executable, "-c", hide + code]
    passes(subprocess.run(command, capture_output=True, text=True, check=False))


@pytest.mark.parametrize(
    ("listed", "count"),
    [(None, 4), ("", 0), ("-1", 0), ("3,1", 2), ("0,7,1", 1), ("1,1", None), ("GPU-8932f9", None)],
)
def test_visible_devices_are_counted_as_the_driver_does(listed, count):
    assert _counting.visible_among(4, listed) == count


def test_pytorchs_modules_are_there_under_compat():
    code = """
import tcore.compat; tcore.compat.install()
import torch, torch.cuda.nvtx
from torch.cuda.streams import Stream
from torch.cuda.amp import autocast
assert Stream is torch.cuda.Stream is tcuda.Stream and autocast is tcuda.amp.autocast
assert torch.cuda.OutOfMemoryError is torch.OutOfMemoryError is tcuda.OutOfMemoryError
nvtx = torch.cuda.nvtx
assert [nvtx.range_push("a"), nvtx.range_pop(), nvtx.range_pop()] == [0, 0, -1]
assert torch.cuda.FloatTensor is tcuda.FloatTensor
"""
    passes(run_apart(code))


def test_the_examples_of_the_manual_run():
    manual = (ROOT / "docs" / "tcuda.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
