"""Workloads written against the PyTorch API, timed by compare.py on both frameworks.

Inputs and weights come from NumPy's generator, so both frameworks do the same arithmetic
and their results can be compared.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

Step = Callable[[], Tensor]


def normal(*shape: int, seed: int = 0) -> Tensor:
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(shape, dtype=np.float32))


def integers(high: int, *shape: int, seed: int = 1) -> Tensor:
    return torch.from_numpy(np.random.default_rng(seed).integers(0, high, shape))


def seeded(model: nn.Module) -> nn.Module:
    with torch.no_grad():
        for seed, (name, p) in enumerate(model.named_parameters()):
            if p.dim() > 1:
                p.copy_(normal(*p.shape, seed=seed) / (p.numel() / p.shape[0]) ** 0.5)
            else:
                p.fill_(1.0 if name.endswith("weight") else 0.0)
    return model


class Training:
    def __init__(self, model: nn.Module, x: Tensor, y: Tensor, optimizer: Callable) -> None:
        self.model, self.x, self.y = seeded(model), x, y
        self.parameters = dict(model.named_parameters())
        self.optimizer = optimizer(model.parameters())

    def __call__(self) -> Tensor:
        self.optimizer.zero_grad()
        loss = F.cross_entropy(self.model(self.x).flatten(0, -2), self.y.flatten())
        loss.backward()
        self.optimizer.step()
        return loss.detach()


class Inference:
    def __init__(self, model: nn.Module, x: Tensor) -> None:
        self.model, self.x = seeded(model).eval(), x

    def __call__(self) -> Tensor:
        with torch.no_grad():
            return self.model(self.x)


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = conv_norm(inputs, outputs, 3, stride)
        self.second = conv_norm(outputs, outputs, 3)
        self.skip = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.second(F.relu(self.first(x))) + self.skip(x))


def resnet18() -> nn.Module:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [conv_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    return nn.Sequential(*stem, *map(Residual, widths, widths[1:]), *head)


def small_cnn() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(9216, 128), nn.ReLU(), nn.Linear(128, 10)),
    )


def mlp(*widths: int) -> nn.Module:
    layers = [m for a, b in pairwise(widths) for m in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        parts = self.qkv(self.norm1(x)).split(width, dim=2)
        q, k, v = (p.view(batch, length, -1, 64).transpose(1, 2) for p in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


def gpt(vocabulary: int, width: int, depth: int) -> nn.Module:
    blocks = [Block(width) for _ in range(depth)]
    head = [nn.LayerNorm(width), nn.Linear(width, vocabulary)]
    return nn.Sequential(nn.Embedding(vocabulary, width), *blocks, *head)


class Recurrent(nn.Module):
    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, width)
        self.rnn = nn.LSTM(width, width, 2)
        self.head = nn.Linear(width, vocabulary)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.rnn(self.embed(x))[0])


def op(function: Callable[..., Tensor], *shapes: tuple[int, ...]) -> Step:
    return partial(function, *(normal(*shape, seed=i) for i, shape in enumerate(shapes)))


def small_graph(a: Tensor, b: Tensor) -> Tensor:
    x = leaf = a.detach().requires_grad_()
    for _ in range(20):
        x = (x * b + a).tanh()
    x.sum().backward()
    return leaf.grad


class Samples:
    """A dataset that prepares each sample in Python, as users' datasets do."""

    def __init__(self, rows: Tensor, prepare: Callable[[Tensor], object]) -> None:
        self.rows, self.prepare = rows, prepare

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[object, int]:
        return self.prepare(self.rows[index]), index % 10


def image(pixels: Tensor) -> Tensor:
    return (pixels.permute(2, 0, 1).float() / 255 - 0.5) / 0.25


def text(ids: Tensor) -> dict[str, Tensor]:
    return {"ids": ids[:-1], "next": ids[1:], "mask": ids[:-1] > 0}


def epoch(dataset: Samples, batch: int, workers: int) -> Step:
    from torch.utils.data import DataLoader

    loader = DataLoader(dataset, batch, num_workers=workers, persistent_workers=workers > 0)

    def step() -> Tensor:
        batches = (x["ids"] if isinstance(x, dict) else x for x, _ in loader)
        return torch.stack([x.flatten(1)[:, -1].float().sum() for x in batches])

    return step


ADAM = partial(torch.optim.AdamW, lr=1e-4)
SGD = partial(torch.optim.SGD, lr=1e-3, momentum=0.9)
BIG = (4096, 1024)

WORKLOADS: dict[str, Callable[[], Step]] = {
    "model/mlp-train": lambda: Training(
        mlp(784, 512, 256, 10), normal(64, 784), integers(10, 64), ADAM
    ),
    "model/cnn-train": lambda: Training(small_cnn(), normal(64, 1, 28, 28), integers(10, 64), ADAM),
    "model/resnet18-train": lambda: Training(
        resnet18(), normal(8, 3, 224, 224), integers(1000, 8), SGD
    ),
    "model/resnet18-infer": lambda: Inference(resnet18(), normal(1, 3, 224, 224)),
    "model/gpt-train": lambda: Training(
        gpt(2048, 256, 4), integers(2048, 8, 128), integers(2048, 8, 128, seed=2), ADAM
    ),
    "model/gpt-prefill": lambda: Inference(gpt(8192, 768, 6), integers(8192, 1, 256)),
    "model/gpt-token": lambda: Inference(gpt(8192, 768, 6), integers(8192, 1, 1)),
    "model/lstm-train": lambda: Training(
        Recurrent(2048, 256), integers(2048, 35, 20), integers(2048, 35, 20, seed=2), ADAM
    ),
    "kernel/matmul": lambda: op(torch.matmul, (1024, 1024), (1024, 1024)),
    "kernel/matmul-transposed": lambda: op(lambda a, b: a.t() @ b, (512, 768), (512, 3072)),
    "kernel/bmm": lambda: op(torch.bmm, (96, 128, 64), (96, 64, 128)),
    "kernel/conv3x3": lambda: op(partial(F.conv2d, padding=1), (8, 128, 28, 28), (128, 128, 3, 3)),
    "kernel/conv-depthwise": lambda: op(
        partial(F.conv2d, padding=1, groups=144), (8, 144, 56, 56), (144, 1, 3, 3)
    ),
    "kernel/attention": lambda: op(F.scaled_dot_product_attention, *[(2, 12, 512, 64)] * 3),
    "kernel/add-broadcast": lambda: op(torch.add, BIG, BIG[1:]),
    "kernel/gelu": lambda: op(F.gelu, BIG),
    "kernel/softmax": lambda: op(lambda x: x.softmax(-1), BIG),
    "kernel/layer-norm": lambda: op(lambda x: F.layer_norm(x, BIG[1:]), BIG),
    "kernel/sum-columns": lambda: op(lambda x: x.sum(0), BIG),
    "kernel/transpose-copy": lambda: op(lambda x: x.t().contiguous(), BIG),
    "kernel/sort": lambda: op(lambda x: x.sort(-1).values, (256, 4096)),
    "overhead/add": lambda: op(lambda a, b: a + b, (4,), (4,)),
    "overhead/view": lambda: op(lambda a: a.view(2, 8), (4, 4)),
    "overhead/index": lambda: op(lambda a: a[1, :2], (4, 4)),
    "overhead/linear-module": lambda: partial(seeded(nn.Linear(8, 8)), normal(1, 8)),
    "overhead/backward": lambda: op(small_graph, (8,), (8,)),
    "loader/in-process": lambda: epoch(
        Samples(integers(256, 2048, 28, 28, 1).byte(), image), 64, 0
    ),
    "loader/images": lambda: epoch(Samples(integers(256, 512, 128, 128, 3).byte(), image), 32, 2),
    "loader/text": lambda: epoch(Samples(integers(999, 2048, 129), text), 16, 2),
}
