"""Turn PyTorch's databases of operators, modules and optimizers into cases.

Each database takes seconds to import, so a suite imports its own when it is asked for.
"""

from __future__ import annotations

import fnmatch
import itertools
import operator
import random
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from checks import (
    DTYPE_NAMES,
    REFERENCE,
    Case,
    Framework,
    HostTensor,
    Mismatch,
    Missing,
    Step,
    Tolerance,
    is_inexact,
    widen,
)
from torch.utils._pytree import tree_map_only

LEFT_OUT = {
    "private": ["_[!_]*", "torch._*"],
    "reached only through torch.ops": ["torch.ops.*", "*_backward", "slice"],
    "undocumented kernels behind nn.functional": ["native_*", "grid_sampler_*"],
    "jiterator compiles CUDA source": ["jiterator_*"],
    "no CPU samples": ["*.without_cudnn"],
    "sparse only": ["sparse.*", "to_sparse", "SparseAdam"],
    "torch.masked is a prototype": ["masked.*"],
}
# Tolerances meant for other test classes, such as those of the compilers, are far too loose.
VALUE_TESTS = {
    None,
    "TestBinaryUfuncs",
    "TestCommon",
    "TestFFT",
    "TestModule",
    "TestReductions",
    "TestUnaryUfuncs",
}
# The ways to try an op, and the ops that each applies to.
VARIANTS: dict[str, Callable[[Any], bool]] = {
    "function": lambda op: True,
    "method": lambda op: is_function(op.name) and hasattr(torch.Tensor, op.name),
    "inplace": lambda op: hasattr(torch.Tensor, f"{op.name}_"),
    "out": lambda op: op.supports_out,
    "layout": lambda op: True,
    "jvp": lambda op: op.supports_forward_ad,
}
OPTIMIZER_STEPS = 8  # RAdam changes its rule at the sixth


@dataclass(frozen=True)
class Selection:
    """Which cases to draw from an entry."""

    dtypes: Sequence[torch.dtype] | None
    grad: bool
    samples: int | None
    seed: int
    inputs: str
    variant: str
    noncontiguous: bool
    device: str

    def pick_dtypes(
        self, supported: Collection[torch.dtype], usual: Sequence[torch.dtype]
    ) -> list[torch.dtype]:
        """Pick the dtypes asked for; by default the usual ones, or else one that is supported."""
        if self.dtypes:
            return [dtype for dtype in self.dtypes if dtype in supported]
        picked = [dtype for dtype in usual if dtype in supported]
        return picked or [dtype for dtype in (torch.complex64,) if dtype in supported]

    def draw(self, key: str, generate: Callable[[], Iterable[Any]]) -> list[tuple[int, Any]]:
        """Generate, number and thin samples, which do not depend on what else has run."""
        seed = zlib.crc32(f"{self.seed} {key}".encode())
        for reseed in (torch.default_generator.manual_seed, np.random.seed, random.seed):
            reseed(seed)
        samples = list(enumerate(generate()))
        kept = random.sample(range(len(samples)), len(samples))[: self.samples]
        return [samples[index] for index in sorted(kept)]

    def lay_out(self, value: Any) -> Any:
        return tree_map_only(torch.Tensor, spread, value) if self.noncontiguous else value

    def order(self, dtype: torch.dtype, twice_differentiable: bool) -> int:
        """Say how many times to differentiate."""
        return 2 if self.grad and twice_differentiable and dtype == widen(dtype) else 1


class Entry(NamedTuple):
    name: str
    cases: Callable[[Selection], Iterator[Case]]


class Call(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __str__(self) -> str:
        named = (f"{key}={describe(value)}" for key, value in self.kwargs.items())
        return f"({', '.join([*map(describe, self.args), *named])})"

    def argument(self, position: int, name: str, default: Any) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)


def left_out(name: str) -> str | None:
    """Say why an entry is not part of the public dense API, if it is not."""
    for reason, patterns in LEFT_OUT.items():
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            return reason
    return None


def describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        dense = value.layout == torch.strided
        strides = f" strides={value.stride()}" if dense and not value.is_contiguous() else ""
        scalar = f"={value.item()}" if value.dim() == 0 and value.is_cpu else ""
        return f"{DTYPE_NAMES[value.dtype]}{list(value.shape)}{strides}{scalar}"
    if isinstance(value, (tuple, list)):
        items = ", ".join(map(describe, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return " ".join(repr(value).split())[:100]


def spread(tensor: torch.Tensor) -> torch.Tensor:
    """Copy a tensor into every other element of a buffer whose gaps spoil a careless read."""
    if tensor.layout != torch.strided or not tensor.is_contiguous():
        return tensor
    filler = torch.full_like(tensor, torch.nan if is_inexact(tensor.dtype) else 1)
    spaced = torch.stack([filler, tensor.detach()], dim=-1)[..., 1]
    return spaced.requires_grad_(tensor.requires_grad)


def tolerance_of(info: Any, dtype: torch.dtype, device: str) -> Tolerance:
    """Find the loosest tolerance that PyTorch's own tests of eager values give an entry."""
    tolerance = Tolerance()
    for item in info.decorators:
        applies = (
            getattr(item, "active_if", True)
            and getattr(item, "cls_name", None) in VALUE_TESTS
            and getattr(item, "device_type", None) in (None, "cpu", device)
            and dtype in (getattr(item, "dtypes", None) or [dtype])
        )
        for decorator in getattr(item, "decorators", [item]) if applies else []:
            override = getattr(decorator, "d", {}).get(dtype, 0.0)
            if isinstance(override, tuple):
                tolerance = tolerance.loosest(Tolerance(override.rtol, override.atol))
            else:
                tolerance = tolerance.loosest(Tolerance(atol=override))
    return tolerance


# Gradients


def noise(shape: Sequence[int], dtype: torch.dtype, seed: int) -> torch.Tensor:
    """Draw non-zero values that every floating dtype holds exactly, leaving the global RNG be."""
    generator = torch.Generator().manual_seed(seed)
    parts = (torch.randint(-64, 64, (2, *shape), generator=generator) + 0.5) / 64
    return (torch.complex(*parts) if dtype.is_complex else parts[0]).to(dtype)


def cotangents(framework: Framework, outputs: list[Any], seed: int, track: bool) -> list[Any]:
    drawn = [
        noise(tuple(output.shape), framework.dtypes[output.dtype], seed + index)
        for index, output in enumerate(outputs)
    ]
    return framework.load([vector.requires_grad_(track) for vector in drawn])


def pull_back(
    framework: Framework, outputs: list[Any], vectors: list[Any], inputs: list[Any], track: bool
) -> list[Any]:
    """Compute a vector-Jacobian product, with zeros for the inputs that it does not reach."""
    pairs = [pair for pair in zip(outputs, vectors, strict=True) if pair[0].requires_grad]
    grads = [None] * len(inputs)
    if pairs:
        roots, seeds = zip(*pairs, strict=True)
        grad = framework.resolve("autograd.grad")
        grads = grad(roots, inputs, seeds, create_graph=track, allow_unused=True)
    return [
        framework.resolve("zeros_like")(leaf) if grad is None else grad
        for leaf, grad in zip(inputs, grads, strict=True)
    ]


def gradient_steps(
    framework: Framework, output: Any, leaves: dict[str, Any], order: int, seed: int
) -> Iterator[Step]:
    outputs = [t for t in framework.tensors(output) if is_inexact(framework.dtypes[t.dtype])]
    yield Step("requires_grad", any(tensor.requires_grad for tensor in outputs))
    if not leaves:
        return
    twice = order == 2
    vectors = cotangents(framework, outputs, seed, track=twice)
    grads = pull_back(framework, outputs, vectors, list(leaves.values()), track=twice)
    yield Step("gradient", dict(zip(leaves, grads, strict=True)))
    if twice:
        leaves = leaves | {f"cotangent {index}": vector for index, vector in enumerate(vectors)}
        vectors = cotangents(framework, grads, seed + len(outputs), track=False)
        grads = pull_back(framework, grads, vectors, list(leaves.values()), track=False)
        yield Step("second gradient", dict(zip(leaves, grads, strict=True)))


def leaves_of(framework: Framework, call: Call) -> dict[str, Any]:
    tensors = enumerate(framework.tensors(call))
    return {f"tensor {index}": tensor for index, tensor in tensors if tensor.requires_grad}


# Operators: forms of an output that drop what PyTorch leaves unspecified


def unphased(vectors: Any) -> Any:
    """Remove the sign or phase of each column."""
    return vectors * vectors.sum(-2, keepdim=True).conj()


def gram(vectors: Any) -> Any:
    """Show that columns are orthonormal, including those that only complete a basis."""
    return (vectors.mH @ vectors).detach()


def svd_form(u: Any, s: Any, v: Any) -> Any:
    left, right = u[..., : s.shape[-1]], v[..., : s.shape[-1]]
    return s, unphased(left), unphased(right), left @ right.mH, gram(u), gram(v)


def qr_form(output: Any, _: Call) -> Any:
    q, r = output
    if q.dim() < 2:  # mode="r"
        return unphased(r.mT)
    return unphased(r.mT), unphased(q[..., : min(r.shape[-2:])]), q @ r, gram(q)


def eig_form(values: Any, vectors: Any = None) -> Any:
    order = (values.real + 0.618 * values.imag).argsort(-1)  # the slope parts conjugate pairs
    if vectors is None:
        return values.gather(-1, order)
    columns = order.unsqueeze(-2).expand(vectors.shape)
    return values.gather(-1, order), unphased(vectors.gather(-1, columns))


def selection_form(dim_position: int, output: Any, call: Call) -> Any:
    """Replace indices by the elements that they point at, since ties may go either way."""
    source, dim = call.args[0], call.argument(dim_position, "dim", -1)
    if not isinstance(output, tuple) or source.dim() == 0 or call.kwargs.get("stable"):
        return output
    values, indices = output
    indices = indices if indices.dim() == source.dim() else indices.unsqueeze(dim)
    pointed = source.detach().gather(dim, indices)
    if call.argument(4, "sorted", True):
        return values, pointed
    return values.sort(dim)[0], pointed.sort(dim)[0]


FORMS: dict[str, Callable[[Any, Call], Any]] = {
    "svd": lambda out, _: svd_form(*out),
    "linalg.svd": lambda out, _: svd_form(out[0], out[1], out[2].mH),
    "linalg.eig": lambda out, _: eig_form(*out),
    "linalg.eigvals": lambda out, _: eig_form(out),
    "linalg.eigh": lambda out, _: (out[0], unphased(out[1])),
    **dict.fromkeys(["qr", "linalg.qr"], qr_form),
    **dict.fromkeys(["sort", "median", "nanmedian", "mode"], partial(selection_form, 1)),
    **dict.fromkeys(["topk", "kthvalue"], partial(selection_form, 2)),
    # Uninitialised memory.
    **dict.fromkeys(["empty", "empty_like", "new_empty"], lambda out, _: ()),
    **dict.fromkeys(
        ["empty_strided", "empty_permuted", "new_empty_strided"],
        lambda out, _: tuple(out.stride()) if out.numel() else (),
    ),
}


# Operators: how to call them

METHOD_NAMES = {
    "__rdiv__": "__rtruediv__",
    "normal.in_place": "normal_",
    **{
        name: f"{name}_" for name in ["cauchy", "exponential", "geometric", "log_normal", "uniform"]
    },
}
ON_A_COPY = {"resize_", "resize_as_", "zero_"}
FIRST_TWO_SWAPPED = {
    "einsum",
    "nn.functional.embedding",
    "nn.functional.embedding_bag",
    "normal.number_mean",
    "polygamma",
    "special.polygamma",
    "where",
}
GIVEN_AS_FACTORS = {"linalg.pinv.singular", "pca_lowrank", "svd_lowrank"}
EXACT = {"nextafter"}  # any tolerance would accept the input itself
# PyTorch's CPU kernel does not give the same answer twice.
UNRELIABLE_DTYPES = {"nn.functional.grid_sample": {torch.float16, torch.bfloat16}}


def call_of(op: Any, sample: Any, selection: Selection) -> Call:
    """Put a sample's arguments in the order that the public function takes them."""
    args, kwargs = (sample.input, *sample.args), sample.kwargs
    if op.name.endswith("polygamma") and "n" in kwargs:
        args, kwargs = (kwargs["n"], *args), {}
    elif {op.name, op.full_name} & FIRST_TWO_SWAPPED:
        args = (args[1], args[0], *args[2:])
    args, kwargs = selection.lay_out((args, kwargs))
    if op.name == "tensor_split":
        args = (args[0], *tree_map_only(torch.Tensor, HostTensor, args[1:]))
    return Call(args, kwargs)


def is_function(name: str) -> bool:
    try:
        return callable(operator.attrgetter(name)(torch))
    except AttributeError:
        return False


def apply_op(op: Any, framework: Framework, call: Call) -> Any:
    name, (args, kwargs) = METHOD_NAMES.get(op.full_name, op.name), call
    if name in ON_A_COPY:
        args = (args[0].clone(), *args[1:])
    elif op.full_name in GIVEN_AS_FACTORS:
        args = (args[0] @ args[1].mT, *args[2:])
    if is_function(name) and name not in ON_A_COPY:
        return framework.resolve(name)(*args, **kwargs)
    if not hasattr(args[0], name):
        raise Missing(f"Tensor.{name}")
    member = getattr(args[0], name)
    return member(*args[1:], **kwargs) if callable(getattr(torch.Tensor, name)) else member


def as_method(op: Any, framework: Framework, call: Call) -> Any:
    (first, *rest), kwargs = call
    if not (isinstance(first, framework.core.Tensor) and hasattr(first, op.name)):
        raise Missing(f"Tensor.{op.name}")
    return getattr(first, op.name)(*rest, **kwargs)


def in_place(op: Any, framework: Framework, call: Call) -> Any:
    (first, *rest), kwargs = call
    target = first.clone()
    if not hasattr(target, f"{op.name}_"):
        raise Missing(f"Tensor.{op.name}_")
    if getattr(target, f"{op.name}_")(*rest, **kwargs) is not target:
        raise Mismatch("it does not return the tensor that it wrote")
    return target


def into_out(op: Any, framework: Framework, call: Call) -> Any:
    """Write into outputs with gaps between their elements."""
    result = apply_op(op, framework, call)
    out = [tensor.new_zeros((*tensor.shape, 2))[..., 0] for tensor in framework.tensors(result)]
    out = out[0] if isinstance(result, framework.core.Tensor) else tuple(out)
    apply_op(op, framework, Call(call.args, call.kwargs | {"out": out}))
    return out


def settle(op: Any, output: Any, call: Call) -> Any:
    return FORMS[op.name](output, call) if op.name in FORMS else output


def op_trial(
    op: Any, call: Call, apply: Callable[..., Any], order: int, seed: int, framework: Framework
) -> Iterator[Step]:
    call = Call(*framework.load(call))
    output = apply(op, framework, call)
    if op.full_name == "linalg.lstsq.grad_oriented":
        output = (output[0], output[1])
    yield Step("output", output, values=op.name not in FORMS)
    if op.name in FORMS:
        output = settle(op, output, call)
        yield Step("invariants of the output", output)
    yield Step("inputs after the call", framework.tensors(call))
    if order:
        yield from gradient_steps(framework, output, leaves_of(framework, call), order, seed)


def layout_trial(op: Any, call: Call, framework: Framework) -> Iterator[Step]:
    call = Call(*framework.load(call))
    outputs = [t for t in framework.tensors(apply_op(op, framework, call)) if t.numel()]
    given = {tensor.untyped_storage().data_ptr() for tensor in framework.tensors(call)}
    yield Step(
        "shares an input's memory", [t.untyped_storage().data_ptr() in given for t in outputs]
    )
    yield Step("is contiguous", [tensor.is_contiguous() for tensor in outputs])


def tangent_trial(op: Any, call: Call, seed: int, framework: Framework) -> Iterator[Step]:
    call, forward = Call(*framework.load(call)), framework.resolve("autograd.forward_ad")

    def dual(tensor: Any) -> Any:
        if not tensor.requires_grad:
            return tensor
        (tangent,) = cotangents(framework, [tensor], next(seeds), track=False)
        return forward.make_dual(tensor.detach().clone(), tangent)

    seeds = itertools.count(seed)
    with forward.dual_level():
        call = tree_map_only(framework.core.Tensor, dual, call)
        outputs = framework.tensors(settle(op, apply_op(op, framework, call), call))
        pairs = [forward.unpack_dual(tensor) for tensor in outputs]
    zeros_like = framework.resolve("zeros_like")
    yield Step("tangent", [zeros_like(value) if t is None else t for value, t in pairs])


def variant_trial(op: Any, call: Call, order: int, seed: int, variant: str) -> Callable[..., Any]:
    if variant == "layout":
        return partial(layout_trial, op, call)
    if variant == "jvp":
        return partial(tangent_trial, op, call, seed)
    apply = {"function": apply_op, "method": as_method, "inplace": in_place, "out": into_out}
    return partial(op_trial, op, call, apply[variant], order, seed)


def op_error_trial(op: Any, call: Call, framework: Framework) -> Iterator[Step]:
    yield Step("output", apply_op(op, framework, Call(*framework.load(call))))


def op_value_cases(op: Any, dtype: torch.dtype, order: int, selection: Selection) -> Iterator[Case]:
    extended = op.reference_inputs_func if selection.inputs == "reference" else None
    generate = partial(extended or op.sample_inputs_func, op, "cpu", dtype, order > 0)
    kind = f"{DTYPE_NAMES[dtype]}{' grad' if order else ''}"
    for index, sample in selection.draw(f"{op.full_name} {kind}", generate):
        call = call_of(op, sample, selection)
        if order and (call.kwargs.get("sparse") or call.kwargs.get("sparse_grad")):
            continue
        yield Case(
            f"{kind} #{index} {call}",
            variant_trial(op, call, order, selection.seed + index, selection.variant),
            tolerance_of(op, dtype, selection.device),
            exact=op.name in EXACT,
            elementwise=type(op).__name__.endswith("UfuncInfo"),
        )


def op_error_cases(op: Any, selection: Selection) -> Iterator[Case]:
    if op.error_inputs_func is None:
        return
    for index, bad in selection.draw(op.full_name, partial(op.error_inputs_func, op, "cpu")):
        call = call_of(op, bad.sample_input, selection)
        yield Case(
            f"error #{index} {call}", partial(op_error_trial, op, call), error=bad.error_type
        )


def op_cases(op: Any, selection: Selection) -> Iterator[Case]:
    if selection.inputs == "error":
        yield from op_error_cases(op, selection)
        return
    if not VARIANTS[selection.variant](op):
        return
    usual = [torch.float32, torch.int64, *([torch.float64] if selection.grad else [])]
    supported = set(op.supported_dtypes("cpu")) - UNRELIABLE_DTYPES.get(op.name, set())
    for dtype in selection.pick_dtypes(supported, usual):
        if selection.variant != "jvp":
            yield from op_value_cases(op, dtype, 0, selection)
        wanted = selection.grad or selection.variant == "jvp"
        if wanted and dtype in op.supported_backward_dtypes("cpu"):
            order = selection.order(dtype, op.supports_gradgrad)
            yield from op_value_cases(op, dtype, order, selection)


def ops() -> list[Entry]:
    from torch.testing._internal.common_methods_invocations import op_db

    return [Entry(op.full_name, partial(op_cases, op)) for op in op_db]


# Modules


@dataclass(frozen=True)
class ModuleSample:
    info: Any
    dtype: torch.dtype
    constructor: Call
    forward: Call
    training: bool = True

    def __str__(self) -> str:
        return f"{self.constructor} {'train' if self.training else 'eval'} {self.forward}"

    def build(self, framework: Framework) -> Any:
        args, kwargs = framework.load(self.constructor)
        module = framework.resolve(self.info.name)(*args, **kwargs)
        module.to(device=framework.device, dtype=framework.load_dtype(self.dtype))
        module.train(self.training)
        if self.info.is_lazy:  # the first call creates its parameters
            args, kwargs = framework.load(self.forward)
            module(*args, **kwargs)
        return module

    def random_state(self, seed: int) -> dict[str, torch.Tensor]:
        """Move the initial state off the ones and zeros that would hide an ignored parameter."""
        torch.default_generator.manual_seed(seed)
        return {
            name: value + torch.rand_like(value) / 8 if is_inexact(value.dtype) else value
            for name, value in self.build(REFERENCE).state_dict().items()
        }


def module_trial(
    sample: ModuleSample, state: dict[str, Any], order: int, seed: int, framework: Framework
) -> Iterator[Step]:
    module = sample.build(framework)
    yield Step("initial state_dict", dict(module.state_dict()), values=False)
    module.load_state_dict(framework.load(state))
    call = Call(*framework.load(sample.forward))
    output = module(*call.args, **call.kwargs)
    yield Step("output", output)
    yield Step("state_dict after the call", dict(module.state_dict()))
    parameters = {name: value for name, value in module.named_parameters() if value.requires_grad}
    yield from gradient_steps(
        framework, output, leaves_of(framework, call) | parameters, order, seed
    )


def module_error_trial(sample: ModuleSample, on_call: bool, framework: Framework) -> Iterator[Step]:
    module = sample.build(framework)
    if on_call:
        args, kwargs = framework.load(sample.forward)
        yield Step("output", module(*args, **kwargs))


def module_sample(info: Any, dtype: torch.dtype, given: Any, selection: Selection) -> ModuleSample:
    built, called = given.constructor_input, given.forward_input
    forward = Call(*selection.lay_out((called.args, called.kwargs))) if called else Call((), {})
    return ModuleSample(info, dtype, Call(built.args, built.kwargs), forward)


def module_value_cases(
    info: Any, dtype: torch.dtype, training: bool, selection: Selection
) -> Iterator[Case]:
    generate = partial(info.module_inputs_func, info, "cpu", dtype, True, training)
    order = selection.order(dtype, info.supports_gradgrad)
    for index, given in selection.draw(f"{info.name} {dtype} {training}", generate):
        sample = replace(module_sample(info, dtype, given, selection), training=training)
        seed = selection.seed + index
        yield Case(
            f"{DTYPE_NAMES[dtype]} #{index} {sample}",
            partial(module_trial, sample, sample.random_state(seed), order, seed),
            tolerance_of(info, dtype, selection.device),
        )


def module_error_cases(info: Any, dtype: torch.dtype, selection: Selection) -> Iterator[Case]:
    if info.module_error_inputs_func is None:
        return
    generate = partial(info.module_error_inputs_func, info, "cpu", dtype, False, True)
    for index, bad in selection.draw(f"{info.name} {dtype}", generate):
        sample = module_sample(info, dtype, bad.module_error_input, selection)
        trial = partial(module_error_trial, sample, bad.error_on.name == "FORWARD_ERROR")
        yield Case(f"{DTYPE_NAMES[dtype]} error #{index} {sample}", trial, error=bad.error_type)


def module_cases(info: Any, selection: Selection) -> Iterator[Case]:
    for dtype in selection.pick_dtypes(info.dtypes, [torch.float32, torch.float64]):
        if selection.inputs == "error":
            yield from module_error_cases(info, dtype, selection)
        else:
            yield from module_value_cases(info, dtype, True, selection)
            yield from module_value_cases(info, dtype, False, selection)


def modules() -> list[Entry]:
    from torch.testing._internal.common_modules import module_db

    return [Entry(info.name, partial(module_cases, info)) for info in module_db]


# Optimizers

# Muon orthogonalises its update in bfloat16, whatever the dtype of the parameters.
OPTIMIZER_TOLERANCES = {"Muon": Tolerance(atol=5e-4)}


def quadratic_loss(parameters: list[Any], curvatures: list[Any]) -> Any:
    """Serve as the closure of an optimizer that needs one: set the gradients, return the loss."""
    loss = 0.0
    for parameter, curvature in zip(parameters, curvatures, strict=True):
        parameter.grad = curvature * parameter.detach()
        loss = loss + (curvature.abs() * parameter.detach().abs() ** 2).sum() / 2
    return loss


def optimizer_trial(
    info: Any,
    dtype: torch.dtype,
    options: dict[str, Any],
    selection: Selection,
    framework: Framework,
) -> Iterator[Step]:
    shapes = [(4, 3), (2, 5), (3, 3)] if info.name == "Muon" else [(4, 3), (5,), (2, 3, 2)]

    def draw(step: int) -> list[Any]:
        first = selection.seed + step * len(shapes)
        drawn = [noise(shape, dtype, seed) for seed, shape in enumerate(shapes, first)]
        return framework.load(selection.lay_out(drawn))

    parameters = [framework.resolve("nn.Parameter")(value) for value in draw(0)]
    groups = [{"params": parameters[:-1]}, {"params": parameters[-1:], "lr": 0.02}]
    optimizer = framework.resolve(f"optim.{info.name}")(
        parameters if info.step_requires_closure else groups, **framework.load(options)
    )
    for step in range(1, OPTIMIZER_STEPS + 1):
        if info.step_requires_closure:
            optimizer.step(partial(quadratic_loss, parameters, [v.abs() + 1 for v in draw(1)]))
        else:
            for parameter, grad in zip(parameters, draw(step), strict=True):
                parameter.grad = grad
            optimizer.step()
        yield Step(f"parameters after step {step}", [p.detach().clone() for p in parameters])


def optimizer_error_trial(info: Any, call: Call, framework: Framework) -> Iterator[Step]:
    args, kwargs = framework.load(call)
    yield Step("optimizer", framework.resolve(f"optim.{info.name}")(*args, **kwargs))


def configurations(info: Any, dtype: torch.dtype, selection: Selection) -> Iterator[dict[str, Any]]:
    flags = [{"foreach": True}] if "foreach" in info.supported_impls else []
    if "cpu" in info.supports_fused_on and not dtype.is_complex and not selection.noncontiguous:
        flags.append({"fused": True})
    for given in info.optim_inputs_func(device="cpu", dtype=dtype):
        for flag in [{}, *flags]:
            yield given.kwargs | flag


def optimizer_value_cases(info: Any, dtype: torch.dtype, selection: Selection) -> Iterator[Case]:
    generate = partial(configurations, info, dtype, selection)
    for index, options in selection.draw(info.name, generate):
        yield Case(
            f"{DTYPE_NAMES[dtype]} #{index} {Call((), options)}",
            partial(optimizer_trial, info, dtype, options, selection),
            OPTIMIZER_TOLERANCES.get(info.name, Tolerance()),
        )


def optimizer_error_cases(info: Any, dtype: torch.dtype, selection: Selection) -> Iterator[Case]:
    generate = partial(info.optim_error_inputs_func, device="cpu", dtype=dtype)
    for index, bad in selection.draw(info.name, generate):
        if bad.error_on.name != "CONSTRUCTION_ERROR" or issubclass(bad.error_type, Warning):
            continue
        given = bad.optimizer_error_input
        default = [torch.ones(2, 2, dtype=dtype, requires_grad=True)]
        call = Call((default if given.params is None else given.params,), given.kwargs)
        trial = partial(optimizer_error_trial, info, call)
        yield Case(f"{DTYPE_NAMES[dtype]} error #{index} {call}", trial, error=bad.error_type)


def optimizer_cases(info: Any, selection: Selection) -> Iterator[Case]:
    supported = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
    supported += [torch.complex64, torch.complex128] if info.supports_complex else []
    cases = optimizer_error_cases if selection.inputs == "error" else optimizer_value_cases
    for dtype in selection.pick_dtypes(supported, [torch.float32, torch.float64]):
        yield from cases(info, dtype, selection)


def optimizers() -> list[Entry]:
    from torch.testing._internal.common_optimizers import optim_db

    return [Entry(info.name, partial(optimizer_cases, info)) for info in optim_db]


SUITES = {"ops": ops, "modules": modules, "optimizers": optimizers}
