"""Call every op with arguments of the right types and wrong values. It may raise, but not crash."""

import os
import random
import re
import subprocess
import sys
import warnings

import tcore

CALLS = 24
EXPECTED = (RuntimeError, ValueError, TypeError, IndexError)
INTS = [0, 0, 0, 1, 1, 1, 1, 2, 2, 3, -1, -1, -2, 7, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.5, 1.0, 2.0, -1.0, 1e300, float("inf"), float("nan")]
DTYPES = [tcore.float32] * 4 + [tcore.int64] * 2 + [tcore.bool, tcore.uint8, tcore.int32]
DTYPES += [tcore.float16, tcore.bfloat16, tcore.float64, tcore.complex64]


class Arguments:
    """Draws values that often agree with each other, so that calls get past the first check."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shape, self.dtype = self.any_shape(), self.random.choice(DTYPES)

    def any_shape(self):
        return self.random.choices([0, 1, 1, 2, 2, 2, 2, 3, 3, 17], k=self.random.randrange(5))

    def tensor(self, name):
        choice, chance = self.random.choice, self.random.random
        shape = choice([self.shape] * 3 + [self.shape[1:], self.shape[1:2], self.any_shape()])
        usual = tcore.int64 if re.search("ind|target", name) else self.dtype
        dtype = usual if chance() < 0.85 else choice(DTYPES)
        x = tcore.randint(0, 2, shape) if chance() < 0.7 else tcore.full(shape, choice(INTS))
        x = x.to("meta" if chance() < 0.02 else "cpu", dtype)
        x = choice([x, x, tcore.stack([x, x], -1)[..., 1], x.expand(2, *shape), x.transpose(0, -1)])
        return x.requires_grad_(x.is_floating_point() and chance() < 0.3)

    def draw(self, kind, name):
        choice = self.random.choice
        if kind.endswith("?"):
            return choice([None, self.draw(kind[:-1], name)])
        if match := re.fullmatch(r"(.*)\[(\d*)\]", kind):
            length = choice([0, 1, 2, 3, *[int(match[2] or len(self.shape))] * 4])
            return [self.draw(match[1], name) for _ in range(length)]
        if kind.startswith("Tensor"):
            return self.tensor(name)
        options = {
            "int": INTS,
            "float": FLOATS,
            "Scalar": [*INTS, *FLOATS, True, 1j],
            "bool": [False, True],
            "str": ["", "none", "same", "floor", "reflect", "circular", "constant", "ij", "sum"],
            "Dtype": DTYPES,
            "Device": ["cpu", "meta"],
            "MemoryFormat": [tcore.contiguous_format, tcore.preserve_format, tcore.channels_last],
            "Generator": [tcore.default_generator],
        }
        return choice(options[kind])


def call_badly(op, seed):
    listed = re.match(r"[\w.]+\((.*)\) ->", op.signatures[0])[1]
    arguments = Arguments(f"{op} {seed}")
    tcore.manual_seed(seed)
    kwargs = {}
    for kind, name, default in re.findall(r"([A-Za-z][\w()!?\[\]]*) (\w+)(=?)", listed):
        if not default or arguments.random.random() < 0.5:
            kwargs[name] = arguments.draw(kind, name)
    try:
        results = op(**kwargs)
        for result in results if isinstance(results, tuple) else [results]:
            if isinstance(result, tcore.Tensor) and result.numel() < 10**6:
                copy = result.clone()  # reads every element
                if copy.requires_grad:
                    copy.backward(tcore.ones_like(copy), retain_graph=True)
    except EXPECTED:
        pass


def call_every_op(names, seeds):
    warnings.simplefilter("ignore")
    for name in names:
        packet = getattr(tcore.ops, name)
        for op in (getattr(packet, overload) for overload in packet.overloads()):
            for seed in seeds if "out" not in op.__name__.partition(".")[2] else seeds[::8]:
                os.write(1, f"{op} with seed {seed}\n".encode())
                call_badly(op, seed)


def test_no_op_crashes_hangs_or_raises_an_odd_exception():
    child = subprocess.run([sys.executable, __file__], capture_output=True, text=True, timeout=600)
    assert child.returncode == 0, f"{child.stdout.splitlines()[-1:]}\n{child.stderr[-2000:]}"


if __name__ == "__main__":
    call_every_op(dir(tcore.ops), range(CALLS))
