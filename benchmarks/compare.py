"""Time the same workloads on PyTorch and on tcore, in turn, and print the speed-ups.

    python compare.py [PATTERN ...] [--at-least RATIO] [--floor RATIO]
    python compare.py 'model/*' --peer compiled --subject tcore-compiled
    python compare.py 'model/*' 'kernel/*' --device cuda

A speed-up is the peer's time over the subject's: the median of alternating rounds. A workload
whose results, gradients or updates differ between the two counts as failed. One that falls under
the floor is timed for longer before it is believed. Both sides must be installed. Compiled, frozen
and exported runners take models; the last two leave out those that train.
"""

from __future__ import annotations

import argparse
import fnmatch
import functools
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

WORKLOADS = str(Path(__file__).with_name("workloads.py"))
WARM_UP_STEPS = 2
ROUND_SECONDS = 0.15
SETTLE_SECONDS = 0.03  # lets the other process's spinning threads go to sleep
RESULT_TOLERANCE = 5e-3
GRADIENT_TOLERANCE = 5e-2  # rounding flips a few ReLUs, which moves a deep network's gradients
QUIET_TRIES = 20

# How to start each runner, and what it does to a model before the timing.
COMPAT = ["-m", "tcore.compat"]
RUNNERS = {
    "pytorch": ([], "eager"),
    "compiled": ([], "compile"),
    "frozen": ([], "freeze"),
    "onnxruntime": ([], "export"),
    "tcore": (COMPAT, "eager"),
    "tcore-compiled": (COMPAT, "compile"),
    "tcore-frozen": (COMPAT, "freeze"),
}
INFERENCE_ONLY = {"freeze", "export"}


def sample(tensor: Any) -> list[float]:
    flat = tensor.detach().float().cpu().numpy().ravel()
    return flat[:: flat.size // 1021 + 1].tolist()


def evidence(step: Any) -> dict[str, list[float]]:
    """Warm the step up, and return what it computed, so that skipped work shows."""
    parameters = getattr(step, "parameters", {})
    before = {name: p.detach().cpu().numpy().copy() for name, p in parameters.items()}
    step()
    found = {f"gradient of {name}": sample(p.grad) for name, p in parameters.items()}
    found["update"] = [
        float(np.linalg.norm(p.detach().cpu().numpy() - before[name]))
        for name, p in parameters.items()
    ]
    found["result"] = sample([step() for _ in range(WARM_UP_STEPS)][-1])
    return found


def on_onnxruntime(step: Any) -> Any:
    import onnxruntime
    import torch

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/model.onnx"
        torch.onnx.export(step.model, (step.x,), path, input_names=["x"], dynamo=False)
        runtime = onnxruntime.InferenceSession(path, options)
    return lambda: torch.from_numpy(runtime.run(None, {"x": step.x.numpy()})[0])


def prepare(step: Any, mode: str) -> Any:
    import torch

    if mode == "export":
        return on_onnxruntime(step)
    if mode == "compile":
        torch.compiler.reset()  # or PyTorch would soon stop compiling new models
        step.model = torch.compile(step.model)
    if mode == "freeze":
        step.model = torch.jit.freeze(torch.jit.trace(step.model, step.x))
    return step


def moved(step: Any, device: str) -> Any:
    """The same step, with its model and its tensors on a device."""
    if device == "cpu":
        return step

    def move(item: Any) -> Any:
        return item.to(device) if hasattr(item, "to") else item

    if isinstance(step, functools.partial):
        return functools.partial(move(step.func), *map(move, step.args))
    if not hasattr(step, "model"):
        raise ValueError("this workload runs only on the CPU")
    vars(step).update({name: move(item) for name, item in vars(step).items()})
    return step


def count_operations(step: Any) -> int:
    """The multiplications and additions in a step's products, by the textbook method."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def serve(workloads_file: str, mode: str, device: str) -> None:
    """Answer a request a line: `names`, `threads`, `load NAME`, `operations`, `time [SECONDS]`."""
    sys.path += [str(Path(workloads_file).parent), str(Path(__file__).parent)]
    workloads = importlib.import_module(Path(workloads_file).stem).WORKLOADS
    step, calls = None, 1
    for line in sys.stdin:
        verb, _, name = line.strip().partition(" ")
        try:
            if verb == "names":
                value: Any = list(workloads)
            elif verb == "threads":
                value = importlib.import_module("torch").get_num_threads()
            elif verb == "operations":
                value = count_operations(step)
            elif verb == "load":
                step = prepare(moved(workloads[name](), device), mode)
                value = evidence(step)
                calls = 1
                while seconds_for(step, calls, device) < ROUND_SECONDS / 2:
                    calls *= 2
            else:
                times = [seconds_for(step, calls, device)]
                while sum(times) < float(name or 0):
                    times.append(seconds_for(step, calls, device))
                value = statistics.mean(times) / calls
            print(json.dumps({"value": value}), flush=True)
        except Exception as error:
            print(json.dumps({"error": f"{type(error).__name__}: {error}"}), flush=True)


def seconds_for(step: Any, calls: int, device: str = "cpu") -> float:
    wait = importlib.import_module("torch").cuda.synchronize if device == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        step()
    wait()
    return time.perf_counter() - start


def busy_cores() -> float:
    """How many cores other programs use now. PyTorch's spinning threads suffer badly from them."""

    def busy_ticks() -> int:
        user, nice, system = Path("/proc/stat").read_text().split()[1:4]
        return int(user) + int(nice) + int(system)

    before = busy_ticks()
    time.sleep(1)
    return (busy_ticks() - before) / os.sysconf("SC_CLK_TCK")


def require_quiet() -> None:
    if all(busy_cores() > 0.4 for _ in range(QUIET_TRIES)):
        sys.exit("speed: not measured, because other programs are using the processor")


class Runner:
    def __init__(self, name: str, workloads_file: str = WORKLOADS, device: str = "cpu") -> None:
        launcher, mode = RUNNERS[name]
        self.command = [sys.executable, *launcher, __file__, "--serve", mode]
        self.command += ["--workloads", workloads_file, "--device", device]
        self.process: subprocess.Popen[str] | None = None

    def close(self) -> None:
        if self.process is not None:
            self.process.communicate()

    def ask(self, request: str) -> Any:
        if self.process is None:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, text=True)
        time.sleep(SETTLE_SECONDS)
        try:
            print(request, file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            self.process = None
            raise RuntimeError("the process ended") from None
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["value"]


class Timing(NamedTuple):
    ratio: float
    theirs: float  # seconds
    ours: float


def speed_up(name: str, peer: Runner, subject: Runner, rounds: int, floor: float) -> Timing:
    expected, actual = (runner.ask(f"load {name}") for runner in (peer, subject))
    for what, values in expected.items():
        tolerance = RESULT_TOLERANCE if what == "result" else GRADIENT_TOLERANCE
        allowed = tolerance * np.linalg.norm(values) + 1e-5
        found = actual.get(what, [])
        if len(found) != len(values) or not np.linalg.norm(np.subtract(found, values)) <= allowed:
            raise RuntimeError(f"its {what} differs from the peer's")
    pairs = []
    for more in (rounds, 3 * rounds):
        pairs += [(peer.ask("time"), subject.ask("time")) for _ in range(more)]
        ratio = statistics.median(a / b for a, b in pairs)
        if ratio >= floor:
            break
    return Timing(ratio, *(statistics.median(side) for side in zip(*pairs, strict=True)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="for example 'model/*'")
    parser.add_argument("--at-least", type=float, default=0.0, help="required geometric mean")
    parser.add_argument("--floor", type=float, default=0.0, help="required of every workload")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--workloads", default=WORKLOADS)
    parser.add_argument("--peer", choices=RUNNERS, default="pytorch")
    parser.add_argument("--subject", choices=RUNNERS, default="tcore")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        serve(args.workloads, args.serve, args.device)
        return 0

    require_quiet()
    peer, subject = (
        Runner(name, args.workloads, args.device) for name in (args.peer, args.subject)
    )
    names = [n for n in peer.ask("names") if any(fnmatch.fnmatch(n, p) for p in args.patterns)]
    if INFERENCE_ONLY & {RUNNERS[args.peer][1], RUNNERS[args.subject][1]}:
        names = [n for n in names if not n.endswith("-train")]
    print(f"{'workload, in us':28}{args.peer:>14}{args.subject:>14}{'speed-up':>10}")
    ratios = {}
    for name in names:
        try:
            ratio, theirs, ours = speed_up(name, peer, subject, args.rounds, args.floor)
            print(f"{name:28}{theirs * 1e6:14,.2f}{ours * 1e6:14,.2f}{ratio:9.2f}x", flush=True)
            ratios[name] = ratio
        except RuntimeError as error:
            print(f"{name:28}failed: {error}", flush=True)
    peer.close()
    subject.close()
    if not ratios:
        print(f"speed: 0/{len(names)} ran")
        return 1
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    print(
        f"speed: {len(ratios)}/{len(names)} ran, geometric mean {mean:.2f}x,"
        f" lowest {ratios[worst]:.2f}x ({worst})"
    )
    return int(len(ratios) < len(names) or mean < args.at_least or ratios[worst] < args.floor)


if __name__ == "__main__":
    sys.exit(main())
