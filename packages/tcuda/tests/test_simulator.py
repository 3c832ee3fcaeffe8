"""The simulator catches what it is for. These faults never run on a real GPU."""

import signal

from device_under_test import run_apart


def simulate(code, **variables):
    check = "assert tcuda.get_device_name() == 'Simulated GPU'\n"
    return run_apart(check + code, TCUDA_TEST_DEVICE="simulator", **variables)


def test_it_catches_an_overrun():
    code = """
x = tcore.ones(64, device="cuda")
for count in (64, 68):
    tcuda._C.borrow(0, x.data_ptr(), 4 * count, x).view(tcore.float32).fill_(2)
    tcuda.synchronize()
    print(count)
"""
    done = simulate(code, TCUDA_NO_CACHING="1")
    assert done.stdout.split() == ["64"]
    assert "illegal memory access" in done.stderr


def test_it_shows_a_missing_wait_for_a_stream():
    code = """
x = tcore.ones(1, device="cuda")
tcuda.synchronize()
with tcuda.Stream() as side:
    x.fill_(2)
print(x.item())
tcuda.current_stream().wait_stream(side)
print(x.item())
"""
    assert simulate(code).stdout.split() == ["1.0", "2.0"]


def test_it_catches_a_read_of_device_memory_by_the_host():
    code = """
import ctypes, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
x = tcore.ones(1, device="cuda")
print(x.item(), flush=True)
ctypes.string_at(x.data_ptr(), 4)
"""
    done = simulate(code)
    assert (done.stdout.strip(), done.returncode) == ("1.0", -signal.SIGSEGV)
