"""Nests of containers: take one apart into leaves and a structure, and put it together again.

>>> leaves, spec = tcore.pytree.tree_flatten({"a": [1, 2], "b": (3,)})
>>> tcore.pytree.tree_unflatten([10 * leaf for leaf in leaves], spec)
{'a': [10, 20], 'b': (30,)}
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, NamedTuple, TypeAlias

from tcore import Size

PyTree: TypeAlias = Any
Context: TypeAlias = Any
FlattenFn: TypeAlias = Callable[[PyTree], tuple[list[Any], Context]]
UnflattenFn: TypeAlias = Callable[[Iterable[Any], Context], PyTree]
KeyedFlattenFn: TypeAlias = Callable[[PyTree], tuple[list[tuple[Any, Any]], Context]]
IsLeaf: TypeAlias = Callable[[PyTree], bool] | None
KeyPath: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class SequenceKey:
    """A step to an item of a sequence."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Sequence[Any]) -> Any:
        return sequence[self.idx]


@dataclass(frozen=True)
class MappingKey:
    """A step to a value of a mapping."""

    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Mapping[Any, Any]) -> Any:
        return mapping[self.key]


@dataclass(frozen=True)
class GetAttrKey:
    """A step to an attribute."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: object) -> Any:
        return getattr(obj, self.name)


class NodeDef(NamedTuple):
    """How one kind of container is taken apart and rebuilt."""

    type: Any
    flatten_fn: FlattenFn
    unflatten_fn: UnflattenFn
    flatten_with_keys_fn: KeyedFlattenFn | None


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(
    cls: Any,
    flatten_fn: FlattenFn,
    unflatten_fn: UnflattenFn,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Callable[[Context], Any] | None = None,
    from_dumpable_context: Callable[[Any], Context] | None = None,
    flatten_with_keys_fn: KeyedFlattenFn | None = None,
) -> None:
    """Make instances of exactly `cls` containers rather than leaves.

    `flatten_fn(x)` gives (children, context), and `unflatten_fn(children, context)` undoes that.
    The next three arguments serve only `treespec_dumps`, which is not implemented.
    """
    if cls in SUPPORTED_NODES:
        raise ValueError(f"register_pytree_node: {cls} is already registered")
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def _dict_flatten(d: Mapping[Any, Any]) -> tuple[list[Any], Context]:
    return list(d.values()), list(d.keys())


def _dict_flatten_with_keys(d: Mapping[Any, Any]) -> tuple[list[tuple[Any, Any]], Context]:
    return [(MappingKey(key), value) for key, value in d.items()], list(d.keys())


def _dict_unflatten(values: Iterable[Any], context: Context) -> dict[Any, Any]:
    return dict(zip(context, values, strict=True))


def _register_builtin(cls: Any, context: Callable[[Any], Context], build: UnflattenFn) -> None:
    def flatten(x: Any) -> tuple[list[Any], Context]:
        return list(x.values() if isinstance(x, dict) else x), context(x)

    def with_keys(x: Any) -> tuple[list[tuple[Any, Any]], Context]:
        if isinstance(x, dict):
            return _dict_flatten_with_keys(x)[0], context(x)
        keys = map(GetAttrKey, x._fields) if cls is namedtuple else map(SequenceKey, range(len(x)))
        return list(zip(keys, x, strict=True)), context(x)

    register_pytree_node(cls, flatten, build, flatten_with_keys_fn=with_keys)


def _register_sequence(cls: Any) -> None:
    _register_builtin(cls, lambda _: None, lambda items, _: cls(items))


for _cls in (tuple, list, Size):
    _register_sequence(_cls)
_register_builtin(namedtuple, type, lambda items, cls: cls(*items))
_register_builtin(deque, lambda x: x.maxlen, deque)
_register_builtin(dict, list, _dict_unflatten)
_register_builtin(OrderedDict, list, lambda items, keys: OrderedDict(_dict_unflatten(items, keys)))
_register_builtin(
    defaultdict,
    lambda x: [x.default_factory, list(x)],
    lambda items, context: defaultdict(context[0], _dict_unflatten(items, context[1])),
)


def _get_node_type(tree: PyTree) -> Any:
    kind = type(tree)
    if kind not in SUPPORTED_NODES and isinstance(tree, tuple):
        if kind.__module__.endswith(".return_types"):  # which are made on first use
            _register_sequence(kind)
        elif hasattr(kind, "_fields"):
            return namedtuple
    return kind


def tree_is_leaf(tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether it is not a registered container, or `is_leaf` says to treat it as a leaf."""
    return bool(is_leaf and is_leaf(tree)) or _get_node_type(tree) not in SUPPORTED_NODES


class TreeSpec:
    """The structure of a nest: a container's type and context, and its children's structures."""

    def __init__(self, type: Any, context: Context, children_specs: Iterable[TreeSpec]) -> None:
        self.type, self.context, self.children_specs = type, context, list(children_specs)
        self.num_children = len(self.children_specs)
        self.num_nodes: int = 1 + sum(child.num_nodes for child in self.children_specs)
        self.num_leaves: int = (type is None) + sum(c.num_leaves for c in self.children_specs)

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return self.children_specs.copy()

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        """Build the nest that has these leaves."""
        if len(leaves := list(leaves)) != self.num_leaves:
            raise ValueError(f"unflatten: {self} has {self.num_leaves} leaves, got {len(leaves)}")
        return self._fill(iter(leaves))

    def _fill(self, leaves: Iterator[Any]) -> PyTree:
        if self.type is None:
            return next(leaves)
        children = [child._fill(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """List what `tree` has in the place of each leaf. Dictionaries match by key."""
        if self.type is None:
            return [tree]
        kind, children = _get_node_type(tree), None
        if {kind, self.type} <= {dict, OrderedDict, defaultdict}:
            keys = self.context[1] if self.type is defaultdict else self.context
            children = [tree[key] for key in keys] if tree.keys() == set(keys) else None
        elif kind is self.type:
            items, context = SUPPORTED_NODES[kind].flatten_fn(tree)
            children = items if kind is deque or context == self.context else None
        if children is None or len(children) != self.num_children:
            raise ValueError(f"flatten_up_to: expected {self}, got {tree_structure(tree)}")
        pairs = zip(self.children_specs, children, strict=True)
        return [part for spec, child in pairs for part in spec.flatten_up_to(child)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, *self.children_specs))

    def __repr__(self) -> str:
        if self.type is None:
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"


class LeafSpec(TreeSpec):
    """The structure of a leaf."""

    def __init__(self) -> None:
        super().__init__(None, None, ())


PyTreeSpec = TreeSpec
_LEAF = LeafSpec()


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """The leaves, depth first, and the structure."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, is_leaf, leaves)


def _take_apart(node: PyTree, is_leaf: IsLeaf, leaves: list[Any]) -> TreeSpec:
    if tree_is_leaf(node, is_leaf):
        leaves.append(node)
        return _LEAF
    kind = _get_node_type(node)
    children, context = SUPPORTED_NODES[kind].flatten_fn(node)
    return TreeSpec(kind, context, [_take_apart(child, is_leaf, leaves) for child in children])


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """Undo `tree_flatten`."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"tree_unflatten: expected a TreeSpec, got {type(treespec).__name__}")
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves, depth first."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: IsLeaf = None) -> Iterator[Any]:
    """An iterator over the leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """The leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: IsLeaf = None) -> TreeSpec:
    """The structure alone."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None) -> Any:
    """A nest of `func(leaf, *others)`, where the others are in the same place in `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """Call `func` as `tree_map` does, and return `tree` itself."""
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def _only(chosen: Any, func: Callable[[Any], Any]) -> Callable[[Any], Any]:
    if isinstance(chosen, type | tuple | UnionType):
        return lambda leaf: func(leaf) if isinstance(leaf, chosen) else leaf
    return lambda leaf: func(leaf) if chosen(leaf) else leaf


def tree_map_only(
    chosen: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """`tree_map` over the leaves of a type, or those that satisfy a predicate."""
    return tree_map(_only(chosen, func), tree, is_leaf=is_leaf)


def tree_map_only_(
    chosen: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """`tree_map_` over the leaves of a type, or those that satisfy a predicate."""
    return tree_map_(_only(chosen, func), tree, is_leaf=is_leaf)


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether every leaf satisfies `pred`."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    """Whether some leaf satisfies `pred`."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(
    types: Any, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None
) -> bool:
    """Whether every leaf of these types satisfies `pred`."""
    return tree_all(lambda leaf: not isinstance(leaf, types) or pred(leaf), tree, is_leaf)


def tree_any_only(
    types: Any, /, pred: Callable[[Any], bool], tree: PyTree, is_leaf: IsLeaf = None
) -> bool:
    """Whether some leaf of these types satisfies `pred`."""
    return tree_any(lambda leaf: isinstance(leaf, types) and pred(leaf), tree, is_leaf)


def tree_leaves_with_path(tree: PyTree, is_leaf: IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Each leaf, after the keys that lead to it."""
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    if (flatten := SUPPORTED_NODES[_get_node_type(tree)].flatten_with_keys_fn) is None:
        raise ValueError(f"{type(tree)} was registered without a flatten_with_keys_fn")
    return [
        ((key, *path), leaf)
        for key, child in flatten(tree)[0]
        for path, leaf in tree_leaves_with_path(child, is_leaf)
    ]


def tree_flatten_with_path(
    tree: PyTree, is_leaf: IsLeaf = None
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """`tree_leaves_with_path`, and the structure."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """`tree_map`, with each leaf's keys as the first argument."""
    paths = (path for path, _ in tree_leaves_with_path(tree, is_leaf))
    return tree_map(lambda *leaves: func(next(paths), *leaves), tree, *rests, is_leaf=is_leaf)


def keystr(kp: KeyPath) -> str:
    """A path as it would be written in Python, such as `[0]['a']`."""
    return "".join(map(str, kp))


def key_get(obj: Any, kp: KeyPath) -> Any:
    """Follow a path."""
    for key in kp:
        obj = key.get(obj)
    return obj
