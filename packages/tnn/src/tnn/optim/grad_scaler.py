"""Loss scaling, which keeps the small gradients of float16 from rounding to zero."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Iterable
from typing import Any

import tcore
from tcore import Tensor
from tnn.optim.optimizer import Optimizer

__all__ = ["GradScaler", "OptState"]


class OptState(enum.Enum):
    """How far an optimizer has come since the last `update`."""

    READY = 0
    UNSCALED = 1
    STEPPED = 2


def _check_factors(growth: float, backoff: float) -> None:
    if not backoff < 1 < growth:
        raise AssertionError(
            f"GradScaler: needs backoff_factor < 1 < growth_factor, got {backoff} and {growth}"
        )


def _scale_and_check(grads: list[Tensor], factor: Tensor) -> Tensor:
    """Multiply in place, and return 1 if any element is then not finite, with no wait."""
    extremes = [factor]  # which, unlike sums, cannot overflow
    for grad in grads:
        values = grad.mul_(factor)
        if grad.layout is not tcore.strided:
            values = grad.to_sparse_coo().coalesce().values()
        if values.numel():
            values = tcore.view_as_real(values) if values.is_complex() else values
            extremes += (values.amin(), values.amax())
    return (~tcore.stack(extremes).isfinite().all()).float()


def _overflowed(progress: dict[str, Any]) -> bool:
    """Read an optimizer's flags, waiting for each device the first time only."""
    if "overflowed" not in progress:
        progress["overflowed"] = any(map(bool, progress["found_inf_per_device"].values()))
    return bool(progress["overflowed"])


class GradScaler:
    """Multiplies the loss by a scale, and divides the gradients by it before a step.

    A step whose gradients are not all finite is skipped, and the scale is multiplied by
    `backoff_factor`. After `growth_interval` good steps in a row it is multiplied by
    `growth_factor`. Each step waits for the device once.

    >>> p = tnn.Parameter(tcore.ones(1))
    >>> optimizer, scaler = tnn.optim.SGD([p], lr=0.25), tnn.optim.GradScaler("cpu")
    >>> scaler.scale(2 * p.sum()).backward()
    >>> scaler.step(optimizer)
    >>> scaler.update()
    >>> p.item(), scaler.get_scale()
    (0.5, 65536.0)
    """

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not tcore.cuda.is_available():
            warnings.warn("GradScaler: CUDA is not available, so it stays off", stacklevel=2)
            enabled = False
        if enabled:
            _check_factors(growth_factor, backoff_factor)
        self._device = device
        self._enabled = enabled
        self._init_scale = init_scale
        self._scale: Tensor | None = None  # made on the device of the first loss
        self._growth_factor = growth_factor
        self._backoff_factor = backoff_factor
        self._growth_interval = growth_interval
        self._good_steps = 0
        self._per_optimizer_states: dict[int, dict[str, Any]] = {}

    def _lazy_init_scale_growth_tracker(self, device: tcore.device) -> Tensor:
        if self._scale is None:
            self._scale = tcore.full((), self._init_scale, dtype=tcore.float32, device=device)
        return self._scale

    def _scale_for(self, method: str) -> Tensor:
        if self._scale is None:
            raise AssertionError(f"GradScaler.{method}: call scale(loss).backward() first")
        return self._scale

    def scale(self, outputs: Any) -> Any:
        """Multiply a tensor, or each of an iterable of them, by the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            scale = self._lazy_init_scale_growth_tracker(outputs.device)
            return outputs * scale.to(outputs.device, non_blocking=True)
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"GradScaler.scale: takes tensors, got {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide an optimizer's gradients by the scale ahead of `step`, as for clipping them."""
        if not self._enabled:
            return
        scale = self._scale_for("unscale_")
        if progress := self._per_optimizer_states.get(id(optimizer)):
            earlier = "step" if progress["stage"] is OptState.STEPPED else "unscale_"
            raise RuntimeError(f"GradScaler.unscale_: call update first, as {earlier} has run")
        grads: dict[tcore.device, list[Tensor]] = {}
        for param in (param for group in optimizer.param_groups for param in group["params"]):
            if (grad := param.grad) is not None:
                if grad.dtype == tcore.float16:
                    raise ValueError(
                        "GradScaler.unscale_: got float16 gradients, which would underflow: keep "
                        "the parameters in float32, and use autocast"
                    )
                grads.setdefault(grad.device, []).append(grad)
        flags = {}
        with tcore.no_grad():
            inverse = scale.double().reciprocal().float()
            for device, tensors in grads.items():
                flags[device] = _scale_and_check(tensors, inverse.to(device, non_blocking=True))
        self._per_optimizer_states[id(optimizer)] = {
            "stage": OptState.UNSCALED,
            "found_inf_per_device": flags,
        }

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients unless that is done, and step the optimizer if they are finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("GradScaler.step: a closure would compute unscaled gradients anew")
        self._scale_for("step")
        if id(optimizer) not in self._per_optimizer_states:
            self.unscale_(optimizer)
        progress = self._per_optimizer_states[id(optimizer)]
        if progress["stage"] is OptState.STEPPED:
            raise RuntimeError("GradScaler.step: call update first, as this optimizer has stepped")
        if not progress["found_inf_per_device"]:
            raise AssertionError("GradScaler.step: no parameter of this optimizer has a gradient")
        result = None if _overflowed(progress) else optimizer.step(*args, **kwargs)
        progress["stage"] = OptState.STEPPED
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """End an iteration: adapt the scale to the steps taken, or set it to `new_scale`."""
        if not self._enabled:
            return
        scale, rounds = self._scale_for("update"), self._per_optimizer_states.values()
        if isinstance(new_scale, Tensor):
            if new_scale.numel() != 1 or new_scale.requires_grad:
                raise AssertionError("GradScaler.update: new_scale must be one constant number")
            scale.copy_(new_scale.reshape(()))
        elif new_scale is not None:
            scale.fill_(new_scale)
        elif not any(progress["found_inf_per_device"] for progress in rounds):
            raise AssertionError("GradScaler.update: call step or unscale_ first")
        elif any(map(_overflowed, rounds)):
            scale.copy_(scale.double() * self._backoff_factor)
            self._good_steps = 0
        else:
            self._good_steps += 1
            if self._good_steps == self._growth_interval:
                grown = (scale.double() * self._growth_factor).float()
                scale.copy_(tcore.where(grown.isfinite(), grown, scale))
                self._good_steps = 0
        self._per_optimizer_states = {}

    def _found_inf_per_device(self, optimizer: Optimizer) -> dict[tcore.device, Tensor]:
        progress = self._per_optimizer_states.get(id(optimizer), {})
        return dict(progress.get("found_inf_per_device", {}))

    def _get_scale_async(self) -> Tensor | None:
        return self._scale

    def _get_growth_tracker(self) -> int:
        return self._good_steps

    def get_scale(self) -> float:
        """The scale, or 1 when scaling is off. This waits for the device."""
        if not self._enabled:
            return 1.0
        return self._init_scale if self._scale is None else float(self._scale)

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by after a run of good steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Change `growth_factor`."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after a skipped step."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Change `backoff_factor`."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Change `growth_interval`."""
        self._growth_interval = new_interval

    def is_enabled(self) -> bool:
        """Whether it scales. If not, `step` only steps the optimizer."""
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        """The scale, the options and the run of good steps; empty when scaling is off."""
        if not self._enabled:
            return {}
        return {
            "scale": self.get_scale(),
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._good_steps,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore what `state_dict` gave."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError(
                "GradScaler.load_state_dict: it is empty, as if scaling had been off"
            )
        self._init_scale = state_dict["scale"]
        if self._scale is not None:
            self._scale.fill_(self._init_scale)
        self._growth_factor = state_dict["growth_factor"]
        self._backoff_factor = state_dict["backoff_factor"]
        self._growth_interval = state_dict["growth_interval"]
        self._good_steps = state_dict["_growth_tracker"]

    def __getstate__(self) -> dict[str, Any]:
        if self._per_optimizer_states:
            raise AssertionError("GradScaler: it can be pickled only after update")
        return vars(self) | {"_init_scale": self.get_scale(), "_scale": None}


class CudaGradScaler(GradScaler):
    """`torch.cuda.amp.GradScaler` under compat: the older spelling, with no `device`."""

    _device = "cuda"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        message = f"{self._device}.amp.GradScaler is deprecated: use GradScaler({self._device!r})"
        warnings.warn(message, FutureWarning, stacklevel=2)
        super().__init__(self._device, *args, **kwargs)


class CpuGradScaler(CudaGradScaler):
    """`torch.cpu.amp.GradScaler` under compat."""

    _device = "cpu"
