"""einops and safetensors."""

import hashlib
from pathlib import Path

import einops
import safetensors.torch
import torch
from einops.layers.torch import EinMix, Rearrange, Reduce
from torch import nn

DTYPES = """bool uint8 int8 int16 uint16 int32 uint32 int64 uint64 float8_e4m3fn float8_e5m2
    float16 bfloat16 float32 float64 complex64"""


def einops_functions():
    x = torch.randn(2, 4, 6, requires_grad=True)
    packed, shapes = einops.pack([x, x[..., 0]], "b c *")
    results = [
        einops.rearrange(x, "b c (h w) -> h b (c w)", h=2),
        einops.repeat(x, "b c n -> b (r c) n 2", r=3),
        einops.einsum(x, x, "batch i n, batch j n -> batch i j"),
        *[einops.reduce(x, "b c n -> c", how) for how in ("min", "max", "mean", "prod")],
        *einops.unpack(packed, shapes, "b c *"),
    ]
    sum(result.sum() for result in results).backward()
    return results, x.grad, einops.asnumpy(x)


def einops_layers():
    model = nn.Sequential(
        Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2),
        EinMix("b n c -> b n d", weight_shape="c d", bias_shape="d", c=12, d=5),
        Reduce("b n d -> b d", "mean"),
    )
    return model(torch.randn(2, 3, 4, 4))


def safetensors_of_every_dtype():
    values = torch.arange(12.0).view(3, 4)
    tensors = {name: values.to(getattr(torch, name)) for name in DTYPES.split()}
    tensors |= {"empty": torch.zeros(0, 2), "scalar": torch.tensor(3)}
    safetensors.torch.save_file(tensors, "all.safetensors")
    content = Path("all.safetensors").read_bytes()
    with safetensors.safe_open("all.safetensors", "pt") as file:
        part = file.get_slice("bfloat16")[1:, :2]
    loads = [safetensors.torch.load_file("all.safetensors"), safetensors.torch.load(content)]
    read = [{k: f"{v.dtype} {v.tolist()}" for k, v in loaded.items()} for loaded in loads]
    return hashlib.sha256(content).hexdigest(), part, read


def safetensors_with_tied_weights():
    first, second = (nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5)) for _ in range(2))
    for model in (first, second):
        model[1].weight = model[0].weight
    safetensors.torch.save_model(first, "tied.safetensors")
    safetensors.torch.load_model(second, "tied.safetensors")
    return sorted(safetensors.torch.load_file("tied.safetensors")), second(torch.arange(5))
