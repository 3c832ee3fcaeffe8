"""What a node does besides computing its results: sharing memory, writing, drawing numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tnn.jit._graph import Graph, Node, Value, values_in

# Their signatures, which are ATen's, do not say that they can return their argument.
_PASSING = {
    *("to", "type_as", "cpu", "float", "double", "half", "bfloat16", "long", "int", "short"),
    *("char", "byte", "bool", "cfloat", "cdouble", "chalf", "sum_to_size", "atleast_1d"),
    *("atleast_2d", "atleast_3d", "broadcast_tensors", "meshgrid", "prim::requires_grad"),
    *("detach", "view", "_unsafe_view"),
}
_DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}
# The other random ops take a generator or a rate of dropout.
_ALWAYS_RANDOM = {"svd_lowrank", "pca_lowrank"}


def _tensors(item: object) -> list[Value]:
    return [value for value in values_in(item) if value.kind == "Tensor"]


def _is_training(node: Node) -> bool:
    named = node.named_args()
    return all(named.get(flag) is not False for flag in ("train", "training", "use_input_stats"))


def is_idle_dropout(node: Node) -> bool:
    """Whether it is a dropout that leaves its input as it is."""
    if node.op.name.removesuffix("_") not in _DROPOUTS:
        return False
    return not _is_training(node) or node.argument("p") == 0


def written(node: Node) -> list[Value]:
    """The tensors that it writes to, running statistics included."""
    if node.body is not None:
        return [value for inner in node.body.steps for value in written(inner)]
    if node.op.name == "prim::function":
        return _tensors(node.args)
    pairs = zip(node.op.arguments, node.args, strict=True)
    keeps_statistics = "momentum" in node.op.positions and _is_training(node)
    return [
        value
        for argument, given in pairs
        if argument.written or (keeps_statistics and argument.name.startswith("running_"))
        for value in _tensors(given)
    ]


def viewed(node: Node) -> list[Value]:
    """The arguments whose memory its results are meant to share, always or when they can."""
    if node.op.name in _PASSING or is_idle_dropout(node):
        return _tensors(node.args[0])
    pairs = zip(node.op.arguments, node.args, strict=True)
    return _tensors(tuple(given for a, given in pairs if a.viewed or a.written))


def possibly_viewed(node: Node) -> list[Value]:
    """`viewed`, allowing that a composite may return an argument that needs no work."""
    if node.op.is_composite or node.op.name == "prim::function":
        return _tensors(node.args)
    return viewed(node)


def is_random(node: Node) -> bool:
    """Whether it draws from a generator, as an op that is not tcore's own might."""
    if node.op.is_custom:
        return True
    named = node.named_args()
    if not _is_training(node) or is_idle_dropout(node):
        return False
    rate = named.get("dropout", named.get("dropout_p"))
    if rate is not None:
        return bool(rate != 0)
    return "generator" in named or "dropout" in node.op.name or node.op.name in _ALWAYS_RANDOM


def has_effects(node: Node) -> bool:
    """Whether it must run, in its place, even if nothing reads its results."""
    must_run = node.op.name in ("prim::function", "prim::requires_grad", "_check_range")
    return must_run or node.op.returns == "none" or bool(written(node)) or is_random(node)


def memory_roots(
    graph: Graph, sources: Callable[[Node], list[Value]] = viewed
) -> Callable[[Iterable[Value]], set[Value]]:
    """A function from values to those values whose fresh memory they may show."""
    roots: dict[Value, set[Value]] = {}

    def roots_of(values: Iterable[Value]) -> set[Value]:
        return set().union(*(roots.get(value, (value,)) for value in values))

    for node in graph.steps:
        shared = roots_of(sources(node))
        for output in _tensors(node.outputs):
            roots[output] = shared | {output}
    return roots_of
