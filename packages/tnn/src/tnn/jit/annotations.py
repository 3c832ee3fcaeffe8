"""The types that code written for TorchScript imports."""

import typing as _typing

import tcore as _tcore

Any, Optional, Union = _typing.Any, _typing.Optional, _typing.Union
Dict, List, Tuple = _typing.Dict, _typing.List, _typing.Tuple  # noqa: UP006
Tensor = _tcore.Tensor

_Item = _typing.TypeVar("_Item")
#: One item, or one for each dimension.
BroadcastingList1 = Union[_Item, _typing.Sequence[_Item]]
BroadcastingList2 = BroadcastingList3 = BroadcastingList1
