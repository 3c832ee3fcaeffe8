"""Batching rules for products and layers. Most fold the samples into a dimension of the op."""

from __future__ import annotations

from typing import Any

from tautograd._transforms.batch_rules import Call, padded, rule
from tautograd._transforms.levels import map_results
from tcore import Tensor, ops

# Products

_RANKS = {"mm": (2, 2), "bmm": (3, 3), "mv": (2, 1), "dot": (1, 1)}
_PRODUCT_IN = {"addmm": "mm", "baddbmm": "bmm", "addmv": "mv"}


@rule("mm bmm mv dot")
def _product(call: Call) -> Any:
    left, right = (call.names[i] for i in call.op.tensors[-2:])
    ranks = _RANKS[_PRODUCT_IN.get(call.op.name, call.op.name)]
    a, b = call.shape(left), call.shape(right)
    if (len(a), len(b)) != ranks or a[:-2] != b[:-2] or a[-1] != b[max(len(b) - 2, 0)]:
        return NotImplemented
    rows = call[left].unsqueeze(-2) if len(a) == 1 else call[left]
    columns = call[right].unsqueeze(-1) if len(b) == 1 else call[right]
    product = ops.matmul(rows, columns)
    if not (call.batched(left) or call.batched(right)):
        product = call.repeated(product)
    return product.reshape(call.size, *a[:-1], *(b[-1:] if len(b) > 1 else ()))


@rule("addmm baddbmm addmv")
def _product_and_sum(call: Call) -> Any:
    product = NotImplemented if call.op.written else _product(call)
    if product is NotImplemented or call["input"].dtype != product.dtype:
        return NotImplemented
    if call.rank("input") >= product.ndim:
        return NotImplemented
    addend = call.padded("input", product.ndim - 1).expand(product.shape)
    scaled = product * call["alpha"]
    return scaled if call["beta"] == 0 else scaled.add(addend, alpha=call["beta"])


@rule("linear")
def _linear(call: Call) -> Any:
    if not call.rank("input") or call.rank("weight") != 2:
        return NotImplemented
    if not (call.batched("weight") or call.batched("bias")):
        return call.run()
    input, shape = call["input"], call.shape("input")
    if call["bias"] is not None and (call.rank("bias") > 1 or call["bias"].dtype != input.dtype):
        return NotImplemented
    first = int(call.batched("input"))
    rows = input.unsqueeze(first).flatten(first, -2)
    product = ops.matmul(rows, call.batch("weight").mT)
    result = product.view(call.size, *shape[:-1], product.shape[-1])
    return result if call["bias"] is None else result + call.padded("bias", len(shape))


@rule("linalg_qr linalg_eig linalg_eigh linalg_eigvalsh linalg_svd linalg_svdvals linalg_det")
@rule("linalg_slogdet linalg_cholesky_ex linalg_matrix_exp cholesky_solve cholesky_inverse")
@rule("_inverse _cofactors _lu_factor _solve_triangular _solve_factored _cdist_forward")
def _stack_of_matrices(call: Call) -> Any:
    names = call.tensors()
    ranks = {call.rank(name) + (name == "pivots") for name in names}
    if len(ranks) > 1 or min(ranks) < 2:
        return NotImplemented
    return call.run(**{name: call.batch(name) for name in names})


@rule("_pivot_order")
def _stack_of_pivots(call: Call) -> Any:
    return call.run() if call.rank("pivots") else NotImplemented


@rule("_linalg_require")
def _require_of_all(call: Call) -> Any:
    return call.repeated(call.run())


# Convolutions. With weights of its own, each sample becomes one more group of channels.


def _into_channels(call: Call, name: str) -> Tensor:
    return call.batch(name).transpose(0, 1).flatten(1, 2)


def _from_channels(call: Call, images: Tensor) -> Tensor:
    return images.unflatten(1, (call.size, -1)).transpose(0, 1)


def _from_rows(call: Call, rows: Tensor) -> Tensor:
    return rows.unflatten(0, (call.size, rows.shape[0] // call.size))


@rule("convolution convolution_input_backward")
def _convolution(call: Call) -> Any:
    images, size = call.first, call.size
    if not size or call.rank(images) != call.rank("weight") or call.rank(images) < 3:
        return NotImplemented
    changes: dict[str, Any] = {}
    has_bias = "bias" in call.names and call["bias"] is not None
    grouped = call.batched("weight") or (has_bias and call.batched("bias"))
    if "input_size" in call.names:
        count, channels, *rest = call["input_size"]
        leading = (count, size * channels) if grouped else (size * count, channels)
        changes["input_size"] = (*leading, *rest)
    if not grouped:
        return _from_rows(call, call.run(**{images: call[images].flatten(0, 1)}, **changes))
    if has_bias:
        changes["bias"] = call.batch("bias").flatten()
    changes |= {images: _into_channels(call, images), "groups": size * call["groups"]}
    return _from_channels(call, call.run(weight=call.batch("weight").flatten(0, 1), **changes))


@rule("convolution_weight_backward")
def _convolution_weight_backward(call: Call) -> Any:
    if not call.size:
        return NotImplemented
    filters, *rest = call["weight_size"]
    grad = call.run(
        grad_output=_into_channels(call, "grad_output"),
        input=_into_channels(call, "input"),
        weight_size=(call.size * filters, *rest),
        groups=call.size * call["groups"],
    )
    return _from_rows(call, grad)


# Ops that treat the items of their first dimension alike


def _folded(call: Call, **changes: Any) -> Any:
    folded = {
        name: call.batch(name).flatten(0, 1) for name in call.tensors() if name not in changes
    }
    return map_results(lambda rows: _from_rows(call, rows), call.run(**folded, **changes))


@rule("max_pool2d max_pool2d_with_indices max_pool2d_with_indices_backward avg_pool2d")
@rule("avg_pool2d_backward _adaptive_avg_pool2d _adaptive_avg_pool2d_backward")
def _pooling(call: Call) -> Any:
    return _folded(call) if call.size and call.rank(call.first) >= 3 else NotImplemented


@rule("max_pool3d max_pool3d_with_indices avg_pool3d avg_pool3d_backward")
@rule("_adaptive_avg_pool3d _adaptive_avg_pool3d_backward")
def _volume_pooling(call: Call) -> Any:
    return _folded(call) if call.size and call.rank(call.first) >= 4 else NotImplemented


@rule("_adaptive_max_pool _max_pool_backward")
def _pooling_of_any_rank(call: Call) -> Any:
    pooled = call["rank"] if "rank" in call.names else len(call["output_size"])
    return _folded(call) if call.size and call.rank(call.first) > pooled else NotImplemented


@rule("im2col col2im")
def _patches(call: Call) -> Any:
    unbatched = 3 if call.op.name == "im2col" else 2
    if not call.size or call.rank("input") < unbatched:
        return NotImplemented
    return call.run() if call.rank("input") == unbatched else _folded(call)


@rule("_resample _resample_backward")
def _resample(call: Call) -> Any:
    shape = call["shape"]
    if not call.size or len(shape) < 3 or call.rank(call.first) != len(shape):
        return NotImplemented
    return _folded(call, shape=(call.size * shape[0], *shape[1:]))


@rule("grid_sampler _grid_sampler_backward")
def _grid_sampler(call: Call) -> Any:
    if not call.size or any(call.rank(name) < 4 for name in call.tensors()):
        return NotImplemented
    return _folded(call)


@rule("border_pad border_pad_backward")
def _border_pad(call: Call) -> Any:
    if not call.size or call.rank("input") - len(call["pad"]) // 2 not in (1, 2):
        return NotImplemented
    if "input_sizes" not in call.names:
        return _folded(call)
    first, *rest = call["input_sizes"]
    return _folded(call, input_sizes=(call.size * first, *rest))


@rule("_tiled_attention _tiled_attention_backward")
def _attention(call: Call) -> Any:
    if not call.size or any(call.rank(name) != 4 for name in ("query", "key", "value")):
        return NotImplemented
    if call["attn_mask"] is None:
        return _folded(call)
    mask = padded(call.batch("attn_mask"), 4)
    mask = mask.expand(-1, call.shape("query")[0], *mask.shape[2:])
    return _folded(call, attn_mask=mask.flatten(0, 1))


# Normalisation


@rule("native_layer_norm")
def _layer_norm(call: Call) -> Any:
    rank, shape = call.rank("input"), call["normalized_shape"]
    if rank < len(shape):
        return NotImplemented
    if not (call.batched("weight") or call.batched("bias")):
        return call.run()
    given = [name for name in ("weight", "bias") if call[name] is not None]
    if any(call.shape(name) != shape or call[name].dtype != call["input"].dtype for name in given):
        return NotImplemented
    output, *statistics = call.run(input=call.batch("input"), weight=None, bias=None)
    for name in given:
        output = (ops.mul if name == "weight" else ops.add)(output, call.padded(name, rank))
    return output, *statistics


@rule("_fused_rms_norm")
def _rms_norm(call: Call) -> Any:
    rank, shape = call.rank("input"), call["normalized_shape"]
    if rank < len(shape):
        return NotImplemented
    if not call.batched("weight"):
        return call.run()
    if call.shape("weight") != shape or call["weight"].dtype != call["input"].dtype:
        return NotImplemented
    output, rstd = call.run(input=call.batch("input"), weight=None)
    return output * call.padded("weight", rank), rstd


@rule("native_group_norm")
def _group_norm(call: Call) -> Any:
    if not call.size or call.rank("input") < 2:
        return NotImplemented
    per_channel = {name: call.batch(name).flatten() for name in call.tensors()[1:]}
    sizes = {name: call[name] * call.size for name in ("C", "group")}
    output, *statistics = call.run(input=_into_channels(call, "input"), **per_channel, **sizes)
    return _from_channels(call, output), *(_from_channels(call, item) for item in statistics)


@rule("native_batch_norm")
def _batch_norm(call: Call) -> Any:
    updates = call["training"] and not (call["running_mean"] is call["running_var"] is None)
    if updates or not call.size or call.rank("input") < 2:
        return NotImplemented
    per_channel = {name: call.batch(name).flatten() for name in call.tensors()[1:]}
    output, *statistics = call.run(input=_into_channels(call, "input"), **per_channel)
    return _from_channels(call, output), *(_from_rows(call, item) for item in statistics)


# Losses over class indices. The kernel gives the loss of every row, and the rule reduces them.

_NONE, _MEAN = 0, 1


def _as_rows(call: Call) -> dict[str, Any] | None:
    shape = call.shape("input")
    if not call.size or len(shape) not in (1, 2) or call.shape("target") != shape[:-1]:
        return None
    if call.batched("weight") or 0 in shape:
        return None
    rows = call.batch("input").reshape(-1, shape[-1])
    return {"input": rows, "target": call.batch("target").reshape(-1), "reduction": _NONE}


@rule("nll_loss_forward _cross_entropy_forward")
def _class_loss(call: Call) -> Any:
    rows = _as_rows(call)
    if rows is None:
        return NotImplemented
    losses, _, *per_row = call.run(**rows)
    counted = rows["target"] != call["ignore_index"]
    weights = counted.to(losses.dtype)
    if call["weight"] is not None:
        weights = call["weight"].detach()[rows["target"].long() * counted] * weights
    total = weights.view(call.size, -1).sum(1)
    if call["reduction"] == _NONE:
        loss = losses.view(call.size, *call.shape("target"))
    else:
        loss = losses.view(call.size, -1).sum(1)
        loss = loss / total if call["reduction"] == _MEAN else loss
    return loss, total, *(_from_rows(call, item) for item in per_row)


@rule("nll_loss_backward _cross_entropy_backward")
def _class_loss_backward(call: Call) -> Any:
    rows = _as_rows(call)
    if rows is None:
        return NotImplemented
    grad, total = call.batch("grad_output"), call.batch("total_weight")
    if call["reduction"] == _MEAN:
        grad = grad / total
    grad = grad.reshape(call.size, -1).expand(-1, len(rows["target"]) // call.size)
    if "log_sums" in call.names:
        rows["log_sums"] = call.batch("log_sums").flatten(0, 1)
    found = call.run(grad_output=grad.reshape(-1), total_weight=total.new_zeros(()), **rows)
    return found.view(call.size, *call.shape("input"))
