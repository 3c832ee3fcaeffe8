"""The code that calls cuBLAS and cuDNN, where there is no GPU to run those."""

from pathlib import Path

import pytest
from device_under_test import is_simulated, run_apart

FOLDER = Path(__file__).resolve().parent
NEED_THE_REAL_ONES = "tf32_is or missing_library or usable_library or in_a_graph"


@pytest.mark.skipif(not is_simulated(), reason="on a GPU these files call the real libraries")
@pytest.mark.parametrize("file", ["test_gpu_products.py", "test_gpu_convolution.py"])
def test_the_tests_pass_with_stand_ins_for_the_libraries(file):
    # The stand-ins refuse float16.
    arguments = [
        str(FOLDER / file),
        "-q",
        "-k",
        f"not ({NEED_THE_REAL_ONES} or [float16 or -float16)",
    ]
    done = run_apart(
        f"import pytest; raise SystemExit(pytest.main({arguments}))", TCUDA_TEST_STAND_INS="1"
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not is_simulated(), reason="the real libraries take this problem")
def test_a_refusal_warns_once_and_the_plain_kernel_runs():
    done = run_apart(
        "import parity, warnings; warnings.simplefilter('always')\n"
        "for size in (40, 41):\n"
        "    x = parity.sample(size, size, 1, 1, dtype=tcore.float16)\n"
        "    parity.check(tcore.addmm, x[0, :, 0, 0], x[..., 0, 0], x[..., 0, 0], beta=2)\n"
        "    parity.check(tcore.conv2d, x, x, x[0, :, 0, 0])\n"
        "print(sum(tcuda.library_calls().values()))",
        TCUDA_TEST_STAND_INS="1",
    )
    assert done.stdout.strip() == "0", done.stderr
    assert [done.stderr.count(f"{name} refused") for name in ("cuBLAS", "cuDNN")] == [1, 1]
