"""Reading a checkpoint's pickle: trusted, restricted to data, or only to see what it names.

The last two extend the standard library's Python unpickler. The C one cannot be stopped from
changing the objects that it is given, nor from allocating whatever a file asks for.
"""

from __future__ import annotations

import _compat_pickle
import codecs
import collections
import pickle
import struct
from collections.abc import Callable
from pickle import UnpicklingError
from typing import IO, TYPE_CHECKING, Any

import tcore
from tcore import Tensor, _legacy
from tcore.compat.release import Release
from tcore.serialization import _allowed, _names, _rebuild
from tcore.serialization._settings import MAX_NESTING, MAX_PICKLE_BYTES, MAX_TUPLE_ITEMS

if TYPE_CHECKING:
    _PythonUnpickler = Any  # its stack and its table of opcodes have no stubs
else:
    _PythonUnpickler = pickle._Unpickler

_STANDARD: dict[str, Any] = {
    "_codecs.encode": codecs.encode,
    "collections.Counter": collections.Counter,
    "collections.OrderedDict": collections.OrderedDict,
    **{f"builtins.{cls.__name__}": cls for cls in (bytearray, bytes, complex, frozenset, set)},
}
# The types that each constructor may be given. `bytearray(n)` would take any amount of memory.
_COLLECTED = (list, tuple, dict)
_ARGUMENTS: dict[Any, tuple[type, ...]] = {
    **dict.fromkeys([collections.Counter, collections.OrderedDict], _COLLECTED),
    **dict.fromkeys([set, frozenset, tcore.Size], _COLLECTED),
    **dict.fromkeys([bytes, bytearray], (bytes,)),
    **dict.fromkeys([codecs.encode, Release], (str,)),
    **{cls: () for name, cls in _legacy.CLASSES.items() if name.endswith("Tensor")},
    complex: (float, int),
    tcore.device: (str, int),
    tcore.Parameter: (Tensor, bool),
    Tensor: (),
}
_REBUILDERS = {id(f) for f in _names.CORE.values() if f.__module__ == _rebuild.__name__}
_CONTAINERS = (list, tuple, dict, set, frozenset)


def is_safe(name: str) -> bool:
    return name in _STANDARD or name in _names.CORE or _allowed.find(name) is not None


def _modern_name(module: str, name: str) -> str:
    """Protocol 2 spells the standard library as Python 2 did."""
    module, name = _compat_pickle.NAME_MAPPING.get((module, name), (module, name))
    return f"{_compat_pickle.IMPORT_MAPPING.get(module, module)}.{name}"


def _past_limit(what: str) -> UnpicklingError:
    return UnpicklingError(
        f"load: the file is past the limit of {what}; if you trust it, pass weights_only=False"
    )


class Window:
    """The bytes of a file that one pickle may read. A length is checked before it is allocated."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size, self.position = file, size, 0

    def read(self, size: int) -> bytes:
        if size > self._size - self.position:
            raise UnpicklingError("load: the file is truncated or corrupted: its pickle ends early")
        self.position += size
        return self._file.read(size)

    def readline(self) -> bytes:
        line = self._file.readline(min(self._size - self.position, 2**20))
        self.position += len(line)
        return line


def _handles(*opcodes: bytes) -> Callable[[Any], Any]:
    def mark(method: Any) -> Any:
        method.opcodes = opcodes
        return method

    return mark


class _Extensible(_PythonUnpickler):  # type: ignore[misc]
    def __init_subclass__(cls) -> None:
        cls.dispatch = dict(cls.dispatch)
        for method in vars(cls).values():
            for opcode in getattr(method, "opcodes", ()):
                cls.dispatch[opcode[0]] = method


class OldStateUnpickler(_Extensible):
    """A trusted unpickler that also knows how versions before 0.4 filled in their tensors."""

    @_handles(pickle.BUILD)
    def build(self) -> None:
        if isinstance(self.stack[-2], Tensor):
            _rebuild.set_state(self.stack[-2], self.stack.pop())
        else:
            self.load_build()


class _Bounded(_Extensible):
    """Refuses what would crash or hang the interpreter even with no global to call."""

    def __init__(self, window: Window, **options: Any) -> None:
        super().__init__(window, **options)
        self._window = window
        self._tuples: dict[int, tuple[int, int, object]] = {}  # depth, items, the tuple itself

    def load(self) -> Any:
        try:
            return super().load()
        except (UnpicklingError, RuntimeError, OSError, ImportError):
            raise
        except Exception as error:  # an unpickler reports bad data with whatever it ran into
            raise UnpicklingError(f"load: the file's pickle is corrupted: {error!r}") from error

    def _push_tuple(self, items: list[Any]) -> None:
        depth, total, made = 1, len(items), tuple(items)
        for item in items:
            if type(item) is tuple and item:
                inner = self._tuples.get(id(item), (1, len(item), None))
                depth, total = max(depth, inner[0] + 1), total + inner[1]
        if depth > MAX_NESTING:
            raise _past_limit(f"{MAX_NESTING} levels of nesting")
        if total > MAX_TUPLE_ITEMS:
            raise _past_limit(f"{MAX_TUPLE_ITEMS} items in nested tuples")
        if depth > 1:
            self._tuples[id(made)] = depth, total, made
        self.append(made)

    @_handles(pickle.TUPLE)
    def tuple_from_mark(self) -> None:
        self._push_tuple(self.pop_mark())

    @_handles(pickle.TUPLE1)
    def tuple_of_one(self) -> None:
        self._push_tuple([self.stack.pop()])

    @_handles(pickle.TUPLE2)
    def tuple_of_two(self) -> None:
        self._push_tuple([self.stack.pop(-2), self.stack.pop()])

    @_handles(pickle.TUPLE3)
    def tuple_of_three(self) -> None:
        self._push_tuple([self.stack.pop(-3), self.stack.pop(-2), self.stack.pop()])

    @_handles(pickle.MARK)
    def mark(self) -> None:
        if len(self.metastack) >= MAX_NESTING:
            raise _past_limit(f"{MAX_NESTING} levels of nesting")
        self.load_mark()

    @_handles(pickle.BYTEARRAY8)
    def read_bytearray(self) -> None:
        self.append(bytearray(self.read(struct.unpack("<Q", self.read(8))[0])))

    @_handles(pickle.EXT1, pickle.EXT2, pickle.EXT4, pickle.NEXT_BUFFER, pickle.READONLY_BUFFER)
    def refuse(self) -> None:
        raise UnpicklingError("load: the file's pickle refers to objects that are outside it")

    def _instantiate(self, cls: Any, args: list[Any]) -> None:
        self.append(self.call(cls, tuple(args), None))

    @_handles(pickle.REDUCE)
    def reduce(self) -> None:
        args = self.stack.pop()
        self.stack[-1] = self.call(self.stack[-1], args, None)

    @_handles(pickle.NEWOBJ)
    def new(self) -> None:
        args = self.stack.pop()
        self.stack[-1] = self.call(self.stack[-1], args, {})

    @_handles(pickle.NEWOBJ_EX)
    def new_with_keywords(self) -> None:
        keywords, args = _rebuild.expect(self.stack.pop(), dict), self.stack.pop()
        self.stack[-1] = self.call(self.stack[-1], args, keywords)

    def call(self, function: Any, args: Any, keywords: dict[str, Any] | None) -> Any:
        """Call a function; or, given `keywords`, only the `__new__` of a class."""
        raise NotImplementedError


class Survey(_Bounded):
    """Runs nothing and imports nothing, but notes a pickle's globals and persistent ids."""

    def __init__(self, window: Window) -> None:
        super().__init__(window, encoding="latin1")
        self.names: set[str] = set()
        self.ids: list[Any] = []

    def find_class(self, module: str, name: str) -> Any:
        self.names.add(dotted := _modern_name(module, name))
        _names.check_supported(dotted)
        return _names.CORE.get(dotted)

    def persistent_load(self, pid: Any) -> None:
        self.ids.append(pid)

    def call(self, function: Any, args: Any, keywords: dict[str, Any] | None) -> None:
        return None

    @_handles(pickle.BUILD, pickle.APPEND)
    def drop_one(self) -> None:
        self.stack.pop()

    @_handles(pickle.SETITEM)
    def drop_two(self) -> None:
        del self.stack[-2:]

    @_handles(pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS)
    def drop_to_mark(self) -> None:
        self.pop_mark()


class Restricted(_Bounded):
    """Builds tensors, plain data, and what the user has allowed; nothing else."""

    def __init__(self, window: Window, **options: Any) -> None:
        super().__init__(window, **options)
        self._granted: dict[int, Any] = {}
        self._instances: dict[int, Any] = {}  # what the granted classes and functions returned
        self._copied = 0

    def load(self) -> Any:
        result = super().load()
        level, seen = [result], set[int]()
        for _ in range(MAX_NESTING + 1):
            fresh = {id(x): x for x in level if isinstance(x, _CONTAINERS) and id(x) not in seen}
            if not fresh:
                return result
            seen.update(fresh)
            groups = (dict.values(x) if isinstance(x, dict) else x for x in fresh.values())
            level = [item for group in groups for item in group]
        raise _past_limit(f"{MAX_NESTING} levels of nesting")

    def find_class(self, module: str, name: str) -> Any:
        dotted = _modern_name(module, name)
        _names.check_supported(dotted)
        if (granted := _allowed.find(dotted)) is not None:
            return self._granted.setdefault(id(granted), granted)
        if (found := _STANDARD.get(dotted) or _names.CORE.get(dotted)) is None:
            raise UnpicklingError(
                f"load: the file needs {dotted[:200]}, which is not plain data and could run any"
                " code. If you trust it, allow it with tcore.serialization.safe_globals([...]),"
                " or pass weights_only=False"
            )
        return found

    def _charge(self, values: Any) -> None:
        """A file could otherwise have one long list copied again and again, for 5 bytes a time."""
        self._copied += sum(len(x) for x in values if isinstance(x, (*_CONTAINERS, str, bytes)))
        if self._copied > 16 * self._window.position + 2**20:
            raise _past_limit("16 copied items for each of its bytes")

    def call(self, function: Any, args: Any, keywords: dict[str, Any] | None) -> Any:
        self._charge(_rebuild.expect(args, tuple))
        if id(function) in _REBUILDERS and keywords is None:
            return function(*args)
        is_granted = id(function) in self._granted
        if not is_granted:
            types = _ARGUMENTS.get(function) if callable(function) else None
            fits = types is not None and not keywords and all(type(x) in types for x in args)
            if not fits or (function is codecs.encode and args[1:] != ("latin1",)):
                name = getattr(function, "__name__", type(function).__name__)
                raise UnpicklingError(f"load: the file calls {name} as no checkpoint would")
        made = (
            function(*args) if keywords is None else function.__new__(function, *args, **keywords)
        )
        if is_granted:
            self._instances[id(made)] = made
        return made

    def _check_target(self, target: Any, *types: type) -> None:
        if type(target) not in types and id(target) not in self._instances:
            raise UnpicklingError(f"load: the file tries to change a {type(target).__name__}")

    @_handles(pickle.BUILD)
    def build(self) -> None:
        target, state = self.stack[-2:]
        self._charge([state])
        if isinstance(target, Tensor):
            _rebuild.set_state(target, self.stack.pop())
        elif type(target) is collections.OrderedDict:  # a state dict has its `_metadata`
            if any(hasattr(type(target), name) for name in _rebuild.expect(state, dict)):
                raise UnpicklingError("load: the file tries to replace a method of an OrderedDict")
            vars(target).update(self.stack.pop())
        else:
            self._check_target(target)
            self.load_build()

    @_handles(pickle.APPEND)
    def append_one(self) -> None:
        self._check_target(self.stack[-2], list)
        self.load_append()

    @_handles(pickle.APPENDS)
    def append_many(self) -> None:
        self._check_target(self.metastack[-1][-1], list)
        self.load_appends()

    @_handles(pickle.ADDITEMS)
    def add_many(self) -> None:
        self._check_target(self.metastack[-1][-1], set)
        self.load_additems()

    @_handles(pickle.SETITEM)
    def set_one(self) -> None:
        self._check_target(self.stack[-3], dict, collections.OrderedDict, collections.Counter)
        self.load_setitem()

    @_handles(pickle.SETITEMS)
    def set_many(self) -> None:
        target = self.metastack[-1][-1]
        self._check_target(target, dict, collections.OrderedDict, collections.Counter)
        self.load_setitems()


class Reader:
    """How the caller of `load` wants pickles read. With no `module`, they are restricted."""

    def __init__(self, module: Any, options: dict[str, Any]) -> None:
        self._module, self._options = module, {"encoding": "utf-8", **options}

    def check_size(self, size: int) -> None:
        if self._module is None and size > MAX_PICKLE_BYTES:
            raise _past_limit(f"{MAX_PICKLE_BYTES} bytes of data other than tensors")

    def read(self, file: IO[bytes], size: int, resolve: Callable[[Any], Any], old: bool) -> Any:
        """Unpickle at most `size` bytes. `resolve` gives the object for a persistent id."""
        self.check_size(size)
        if self._module is None:
            restricted = Restricted(Window(file, size), **self._options)
            restricted.persistent_load = resolve
            return restricted.load()
        base: Any = OldStateUnpickler if old and self._module is pickle else self._module.Unpickler

        class Trusting(base):  # type: ignore[misc]
            def persistent_load(self, pid: Any) -> Any:
                return resolve(pid)

            def find_class(self, module: str, name: str) -> Any:
                if module.partition(".")[0] == "torch":
                    return _names.resolve(module, name)
                return super().find_class(module, name)

        return Trusting(file, **self._options).load()


def read_plain(file: IO[bytes], size: int) -> Any:
    """A small pickle of the format's own, which has no reason to be trusted."""
    return Restricted(Window(file, min(size, MAX_PICKLE_BYTES)), encoding="latin1").load()
