"""The block that ViT, BERT and GPT-2 share: Vaswani et al., "Attention Is All You Need" (2017)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tcore
import tnn
from tcore import Tensor
from thub.models._config import MAX_LAYERS, Config
from tnn import functional as F

ACTIVATIONS: dict[str, Callable[[], tnn.Module]] = {
    "gelu": tnn.GELU,
    "gelu_new": lambda: tnn.GELU("tanh"),
    "gelu_pytorch_tanh": lambda: tnn.GELU("tanh"),
    "relu": tnn.ReLU,
    "silu": tnn.SiLU,
}


class KeyValueCache:
    """The keys and values of the tokens that a model has seen, to be used again."""

    def __init__(self) -> None:
        self._layers: dict[object, tuple[Tensor, Tensor]] = {}

    @property
    def length(self) -> int:
        """How many tokens it holds."""
        return min((keys.shape[2] for keys, _ in self._layers.values()), default=0)

    def extend(self, layer: object, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Add to what `layer` has stored, and return all of it."""
        if past := self._layers.get(layer):
            keys, values = tcore.cat([past[0], keys], 2), tcore.cat([past[1], values], 2)
        self._layers[layer] = keys, values
        return keys, values


class Block(tnn.Module):
    """Self-attention and then a two-layer network, each with a residual connection and a norm."""

    def __init__(self, options: dict[str, Any], norm_first: bool) -> None:
        super().__init__()
        width, self.heads, self.norm_first = options["width"], options["heads"], norm_first
        if width % self.heads:
            raise ValueError(f"a width of {width} cannot be split among {self.heads} heads")
        if (activation := options["activation"]) not in ACTIVATIONS:
            raise ValueError(f"activation is one of {', '.join(ACTIVATIONS)}, not {activation!r}")
        self.attention_dropout = options["attention_dropout"]
        self.qkv = tnn.Linear(width, 3 * width, bias=options.get("qkv_bias", True))
        self.project = tnn.Linear(width, width)
        self.norm1 = tnn.LayerNorm(width, options["eps"])
        self.expand = tnn.Linear(width, options["hidden"] or 4 * width)
        self.activation = ACTIVATIONS[activation]()
        self.contract = tnn.Linear(options["hidden"] or 4 * width, width)
        self.norm2 = tnn.LayerNorm(width, options["eps"])
        self.dropout = tnn.Dropout(options["dropout"])

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None = None,
        causal: bool = False,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        """`x` is (batch, tokens, width), and `mask` is true where a query may see a key."""
        if self.norm_first:
            x = x + self._attend(self.norm1(x), mask, causal, cache)
            return x + self._feed(self.norm2(x))
        x = self.norm1(x + self._attend(x, mask, causal, cache))
        result: Tensor = self.norm2(x + self._feed(x))
        return result

    def _attend(
        self, x: Tensor, mask: Tensor | None, causal: bool, cache: KeyValueCache | None
    ) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        if cache is not None:
            k, v = cache.extend(self, k, v)
        rate = self.attention_dropout if self.training else 0.0
        y = F.scaled_dot_product_attention(q, k, v, mask, rate, causal)
        result: Tensor = self.dropout(self.project(y.transpose(1, 2).flatten(2)))
        return result

    def _feed(self, x: Tensor) -> Tensor:
        result: Tensor = self.dropout(self.contract(self.activation(self.expand(x))))
        return result


def initialise(model: tnn.Module) -> None:
    """As in the BERT and GPT-2 papers: normal weights with deviation 0.02, and no bias."""
    for module in model.modules():
        if isinstance(module, (tnn.Linear, tnn.Embedding)):
            tnn.init.normal_(module.weight, std=0.02)
        if isinstance(module, tnn.Linear) and module.bias is not None:
            tnn.init.zeros_(module.bias)


def check_ids(name: str, ids: Tensor, mask: Tensor | None, seen: int, max_length: int) -> None:
    if ids.ndim != 2 or not ids.shape[1]:
        raise ValueError(f"{name}: expected ids of shape (batch, tokens), not {tuple(ids.shape)}")
    if (length := seen + ids.shape[1]) > max_length:
        raise ValueError(f"{name}: {length} tokens are more than its {max_length} positions")
    if mask is not None and mask.shape != (len(ids), length):
        raise ValueError(
            f"{name}: attention_mask has shape {tuple(mask.shape)}, not {(len(ids), length)}"
        )


def encoder_options(config: Config, dropout: float) -> dict[str, Any]:
    """What the configs of BERT and ViT spell alike."""
    return {
        "width": config.size("hidden_size", 768),
        "depth": config.size("num_hidden_layers", 12, MAX_LAYERS),
        "heads": config.size("num_attention_heads", 12),
        "hidden": config.size("intermediate_size", 3072),
        "activation": config.choice("hidden_act", ACTIVATIONS, "gelu"),
        "eps": config.fraction("layer_norm_eps", 1e-12),
        "dropout": config.fraction("hidden_dropout_prob", dropout),
        "attention_dropout": config.fraction("attention_probs_dropout_prob", dropout),
    }


ENCODER_NAMES = {
    r"^encoder\.layer": "blocks",
    r"attention\.(self|attention)\.": "",
    r"attention\.output\.dense": "project",
    r"intermediate\.dense": "expand",
    r"output\.dense": "contract",
}


def with_fused_qkv(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Stack each block's query, key and value weights, for one product in place of three."""
    for name in [name for name in weights if ".query." in name]:
        parts = [name.replace("query", part) for part in ("query", "key", "value")]
        if all(part in weights for part in parts):
            weights[name.replace("query", "qkv")] = tcore.cat([weights.pop(p) for p in parts])
    return weights
