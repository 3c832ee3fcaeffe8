"""Averaging gradients across ranks while backward runs (Li et al., 2020).

A bucket starts its all-reduce once its gradients have arrived and all earlier buckets have started,
so every rank starts the same collectives in the same order. What has not started when backward ends
starts then. One last small all-reduce tells every rank what happened on the others: which
parameters had gradients, and which got more after their bucket had left, as under reentrant
checkpoints. Those buckets go again. A wrong guess about the graph thus costs only time.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import tautograd
import tcore
import tcore.distributed as dist
from tcore import Tensor
from tcore.hooks import RemovableHandle
from tnn.parallel._buckets import GradBucket, assign

_LISTED_NAMES = 10


class _Pass:
    """What one backward pass has done so far."""

    def __init__(self, waiting: list[int], parameters: int) -> None:
        self.waiting = waiting  # for each bucket, how many gradients are still to come
        self.arrivals = [0] * parameters
        self.last_arrival = [0] * parameters
        self.late = [0] * parameters
        self.clock = 0
        self.started = 0
        self.in_flight: dict[int, Any] = {}


def _weakly(method: Callable[..., None], *first: object) -> Callable[..., None]:
    """A hook that does not keep the reducer alive, and ignores what the engine passes."""
    reference = weakref.WeakMethod(method)

    def hook(_: object) -> None:
        if (bound := reference()) is not None:
            bound(*first)

    return hook


def _remove_all(handles: list[RemovableHandle]) -> None:
    for handle in handles:
        handle.remove()


class Reducer:
    """Owns the buckets of one `DistributedDataParallel`, and the hooks that fill them."""

    def __init__(
        self,
        named_parameters: Sequence[tuple[str, Tensor]],
        group: Any,
        limits: Sequence[int],
        *,
        as_views: bool,
        overlap: bool,
    ) -> None:
        self._names = [name for name, _ in named_parameters]
        self._parameters = [parameter for _, parameter in named_parameters]
        self._group, self._limits = group, limits
        self._as_views, self._overlap = as_views, overlap
        self._world_size = self.divisor = dist.get_world_size(group)
        self.comm_hook: Callable[[GradBucket], Any] | None = None

        count = len(self._parameters)
        self._armed = False
        self._pass: _Pass | None = None
        # The engine owns the callback that ends a pass, so it dies with a pass that raises.
        self._ending: Callable[[], object] = lambda: None
        self._expected = [1] * count  # how many times each gradient arrives in a pass
        self._used = [0] * count  # since the last reduction, so through `no_sync` too
        self._missing: set[int] | None = None
        self._ordered = False
        self._next_order: list[int] | None = None
        self._arrange(reversed(range(count)))

        handles = []
        for index, parameter in enumerate(self._parameters):
            frozen = not parameter.requires_grad  # since an earlier reducer was made
            parameter.requires_grad_()
            hook = _weakly(self._after_accumulation, index)
            handles.append(parameter.register_post_accumulate_grad_hook(hook))
            if as_views:
                handles.append(parameter.register_hook(_weakly(self._before_accumulation, index)))
            parameter.requires_grad_(not frozen)
        self.close = weakref.finalize(self, _remove_all, handles)

    def _arrange(self, order: Iterable[int]) -> None:
        self._members = assign(self._parameters, order, self._limits)
        last = len(self._members) - 1
        self._buckets = [
            GradBucket(number, [self._parameters[index] for index in members], number == last)
            for number, members in enumerate(self._members)
        ]
        self._places = {
            index: (number, view)
            for number, members in enumerate(self._members)
            for index, view in zip(members, self._buckets[number].gradients(), strict=True)
        }

    def _rebuild_buckets(self) -> bool:
        """Move to the order in which the first pass made its gradients."""
        if self._next_order is None:
            return False
        self._arrange(self._next_order)
        self._next_order = None
        return True

    @property
    def in_backward(self) -> bool:
        return self._ending() is not None

    def prepare_for_forward(self, allow_unused: bool) -> None:
        """Raise if the last step went wrong."""
        self._drop_failed_pass()
        missing, self._missing, self._armed = self._missing, None, False
        names = [self._names[i] for i in sorted(missing or ()) if self._parameters[i].requires_grad]
        if names and not allow_unused:
            more = f" and {len(names) - _LISTED_NAMES} more" if len(names) > _LISTED_NAMES else ""
            raise RuntimeError(
                f"DistributedDataParallel: in the last step, {', '.join(names[:_LISTED_NAMES])}"
                f"{more} got no gradient on at least one rank: pass find_unused_parameters=True "
                "if that is meant, or make every output take part in the loss"
            )

    def _drop_failed_pass(self) -> None:
        failed, self._pass = self._pass, None
        if failed is not None and failed.started:
            self._pass = failed
            raise RuntimeError(
                "DistributedDataParallel: an earlier backward pass stopped after it had begun to "
                "send gradients, so the ranks may be out of step: wrap the model again on all ranks"
            )

    def prepare_for_backward(self, outputs: Iterable[Tensor]) -> None:
        """Average in the next backward pass, and in each that goes through `outputs`.

        Hooks on the outputs run in the outermost pass, which a parameter's hook may not.
        """
        self._armed = True
        for output in outputs:
            if (node := output.grad_fn) is not None:
                node.register_prehook(_weakly(self._watch_pass))

    def _watch_pass(self) -> None:
        if not self.in_backward:
            self._drop_failed_pass()
            ending = partial(self._end_pass)
            self._ending = weakref.ref(ending)
            tautograd.queue_callback(ending)

    def _new_pass(self) -> _Pass:
        self._rebuild_buckets()
        return _Pass([len(members) for members in self._members], len(self._parameters))

    def _before_accumulation(self, index: int) -> None:
        """A gradient that is a view of a bucket cannot be added to while that is being sent."""
        number, view = self._places[index]
        if self._pass is not None and number < self._pass.started:
            self._wait(self._pass, number)
            self._parameters[index].grad = view

    def _after_accumulation(self, index: int) -> None:
        self._used[index] = 1
        if not self.in_backward:
            if not self._armed:
                return
            self._watch_pass()
        if (now := self._pass) is None:
            now = self._pass = self._new_pass()
        number = self._places[index][0]
        now.clock += 1
        now.last_arrival[index] = now.clock
        now.arrivals[index] += 1
        if number < now.started:
            now.late[index] = 1
        elif now.arrivals[index] == self._expected[index]:
            now.waiting[number] -= 1
            while self._overlap and now.started < len(now.waiting) and not now.waiting[now.started]:
                self._start(now, now.started)
                now.started += 1

    def _start(self, now: _Pass, number: int, zeros: bool = False) -> None:
        bucket = self._buckets[number]
        divisor = self.divisor if self.comm_hook is None else 1  # a hook does its own dividing
        with tcore.no_grad():
            for parameter, view in zip(bucket.parameters(), bucket.gradients(), strict=True):
                if (grad := parameter.grad) is None or zeros:
                    view.zero_()
                elif grad.is_sparse:
                    tcore.div(grad.to_dense(), divisor, out=view)
                else:
                    tcore.div(grad, divisor, out=view)
                    if self._as_views:
                        parameter.grad = view
            if self.comm_hook is None:
                work = dist.all_reduce(bucket.buffer(), group=self._group, async_op=True)
            elif not hasattr(work := self.comm_hook(bucket), "wait"):
                raise RuntimeError(
                    "DistributedDataParallel: the communication hook must return a future, "
                    f"got {type(work).__name__}"
                )
        now.in_flight[number] = work

    def _wait(self, now: _Pass, number: int) -> None:
        if (work := now.in_flight.pop(number, None)) is not None:
            result = work.wait()
            if self.comm_hook is not None:
                with tcore.no_grad():
                    self._buckets[number]._accept(result)

    def _end_pass(self) -> None:
        self._ending = lambda: None
        if (now := self._pass) is not None:  # or no parameter took part, as in `tautograd.grad`
            self._armed = False
            self._finish(now, joined=False)
            self._expected = [max(count, 1) for count in now.arrivals]

    def shadow(self) -> None:
        """Take part in the other ranks' reduction with no gradients, and keep the averages."""
        for parameter in self._parameters:
            parameter.grad = None
        self._used = [0] * len(self._parameters)
        self._finish(self._new_pass(), joined=True)

    def _share_facts(self, now: _Pass, joined: bool) -> list[list[int]]:
        """For each parameter, how many ranks used it, missed it, were late and have it dense.

        The last row adds up when its gradient came.
        """
        facts = [
            self._used,
            [int(not used and not joined) for used in self._used],
            now.late,
            [int(p.grad is not None and not p.grad.is_sparse) for p in self._parameters],
            [time or now.clock + 1 for time in now.last_arrival],
        ]
        totals = tcore.tensor(facts, device=self._parameters[0].device)
        dist.all_reduce(totals, group=self._group)
        self._used = [0] * len(self._parameters)
        rows: list[list[int]] = totals.tolist()
        return rows

    def _finish(self, now: _Pass, joined: bool) -> None:
        for number in range(now.started, len(self._buckets)):
            self._start(now, number)
            now.started += 1
        for number in range(len(self._buckets)):
            self._wait(now, number)
        used, missed, late, dense, times = self._share_facts(now, joined)
        for number, members in enumerate(self._members):
            if any(late[index] for index in members):
                # A view holds the first average plus what came late, and a rank without a gradient
                # must count with that average. Any other gradient is still this rank's own total.
                if self._as_views:
                    self._deliver(members, used, dense)
                self._start(now, number, zeros=joined and self.divisor < self._world_size)
                self._wait(now, number)
            self._deliver(members, used, dense)
        missing = {index for index, count in enumerate(missed) if count}
        self._missing = missing if self._missing is None else self._missing & missing
        if not self._ordered:
            self._ordered = True
            self._next_order = sorted(range(len(times)), key=times.__getitem__)
        self._pass = None

    def _deliver(self, members: list[int], used: list[int], dense: list[int]) -> None:
        """Put the averages in `.grad`. A parameter that no rank used keeps what it has."""
        with tcore.no_grad():
            for index in members:
                parameter, view = self._parameters[index], self._places[index][1]
                if not used[index]:
                    continue
                if not dense[index]:
                    parameter.grad = view.to_sparse(1)
                elif self._as_views:
                    parameter.grad = view
                elif (grad := parameter.grad) is None or grad.is_sparse:
                    parameter.grad = view.clone()
                else:
                    grad.copy_(view)
