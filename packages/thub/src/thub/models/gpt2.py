"""GPT-2: Radford et al., "Language Models are Unsupervised Multitask Learners" (2019)."""

from __future__ import annotations

from typing import Any

import tcore
import tnn
from tcore import Tensor
from thub.models import transformer
from thub.models._config import MAX_LAYERS, Config
from thub.models._model import Model, renamed
from thub.models.transformer import KeyValueCache


class GPT2(Model):
    """Token ids (batch, tokens) to the logits of each one's successor, or of `num_classes`.

    A `cache` holds the earlier tokens, and takes in these. `attention_mask` covers both, and is 0
    at padding, which takes no position. To generate, pad on the left.

    >>> model = thub.models.GPT2(vocabulary=9, width=8, depth=1, heads=2).eval()
    >>> model.generate(tcore.tensor([[1, 2]]), max_new_tokens=3).shape
    tcore.Size([1, 5])
    """

    def __init__(
        self,
        *,
        vocabulary: int = 50257,
        max_length: int = 1024,
        width: int = 768,
        depth: int = 12,
        heads: int = 12,
        hidden: int | None = None,
        num_classes: int = 0,
        eos_token_id: int | None = None,
        activation: str = "gelu_new",
        eps: float = 1e-5,
        dropout: float = 0.1,
        attention_dropout: float = 0.1,
        embedding_dropout: float = 0.1,
    ) -> None:
        super().__init__(locals())
        self.words = tnn.Embedding(vocabulary, width)
        self.positions = tnn.Embedding(max_length, width)
        self.dropout = tnn.Dropout(embedding_dropout)
        blocks = [transformer.Block(self.options, norm_first=True) for _ in range(depth)]
        self.blocks = tnn.ModuleList(blocks)
        self.norm = tnn.LayerNorm(width, eps)
        self.replace_head(num_classes)
        transformer.initialise(self)

    def replace_head(self, num_classes: int) -> None:
        """With 0 it predicts words again: that head is the embedding."""
        self.classifier = self._new_head(self.options["width"], num_classes)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        cache: KeyValueCache | None = None,
        last_only: bool = False,
    ) -> Tensor:
        seen, device = 0 if cache is None else cache.length, input_ids.device
        transformer.check_ids("GPT2", input_ids, attention_mask, seen, self.options["max_length"])
        every = tcore.arange(seen + input_ids.shape[1], device=device)
        positions, mask = every[seen:], None
        if attention_mask is not None:
            real = attention_mask != 0
            # Padding sees itself, so that no query is left with no key.
            mask = real[:, None, None] | (every == positions[:, None])
            mask = mask & (every <= positions[:, None])
            positions = (real.cumsum(1) - 1).clamp(min=0)[:, seen:]
        elif seen and len(positions) > 1:
            mask = every <= positions[:, None]
        x = self.dropout(self.words(input_ids) + self.positions(positions))
        for block in self.blocks:
            x = block(x, mask, causal=mask is None and not seen, cache=cache)
        x = self.norm(x[:, -1:] if last_only else x)
        is_tied = isinstance(self.classifier, tnn.Identity)
        logits: Tensor = (
            tnn.functional.linear(x, self.words.weight) if is_tied else self.classifier(x)
        )
        return logits

    def generate(
        self,
        input_ids: Tensor,
        max_new_tokens: int = 20,
        *,
        attention_mask: Tensor | None = None,
        temperature: float = 0.0,
        top_k: int | None = None,
        generator: tcore.Generator | None = None,
    ) -> Tensor:
        """The ids with their continuation: the likeliest at `temperature` 0, and else a sample.

        A row that reaches the end-of-text token repeats it, and when all have, it stops.
        """
        if not isinstance(self.classifier, tnn.Identity):
            raise RuntimeError("generate: this model predicts classes and not words")
        if max_new_tokens < 0 or not temperature >= 0 or (top_k is not None and top_k < 1):
            raise ValueError(
                f"generate: max_new_tokens ({max_new_tokens}) and temperature ({temperature})"
                f" cannot be negative, and top_k ({top_k}) must be positive"
            )
        fed, limit = max(max_new_tokens - 1, 0), self.options["max_length"]
        transformer.check_ids("generate", input_ids, None, fed, limit)
        mask, end = attention_mask, self.options["eos_token_id"]
        if mask is not None and not mask[:, -1].all():
            raise ValueError("generate: a row ends in padding; pad on the left")
        cache, pieces = KeyValueCache(), [input_ids]
        ended = tcore.zeros_like(input_ids[:, :1], dtype=tcore.bool)
        with tcore.no_grad():
            for _ in range(max_new_tokens):
                logits = self(pieces[-1], mask, cache, last_only=True)[:, 0]
                token = _choose(logits, temperature, top_k, generator)
                pieces.append(token if end is None else token.masked_fill(ended, end))
                if end is not None and (ended := pieces[-1] == end).all():
                    break
                mask = None if mask is None else tcore.cat([mask, mask[:, -1:]], 1)
        return tcore.cat(pieces, 1)

    @staticmethod
    def options_from(config: Config) -> dict[str, Any]:
        config.architecture(["GPT2LMHeadModel", "GPT2Model"])
        config.require(scale_attn_weights=True, scale_attn_by_inverse_layer_idx=False)
        config.require(reorder_and_upcast_attn=False, add_cross_attention=False)
        config.require(tie_word_embeddings=True)
        width = config.size("n_embd", 768)
        if not isinstance(config.get("eos_token_id", 0), int):
            raise config.invalid("eos_token_id", "one integer")
        return {
            "vocabulary": config.size("vocab_size", 50257),
            "max_length": config.size("n_positions", 1024),
            "width": width,
            "depth": config.size("n_layer", 12, MAX_LAYERS),
            "heads": config.size("n_head", 12),
            "hidden": config.size("n_inner", 1) if "n_inner" in config else None,
            "eos_token_id": config.get("eos_token_id"),
            "activation": config.choice("activation_function", transformer.ACTIVATIONS, "gelu_new"),
            "eps": config.fraction("layer_norm_epsilon", 1e-5),
            "dropout": config.fraction("resid_pdrop", 0.1),
            "attention_dropout": config.fraction("attn_pdrop", 0.1),
            "embedding_dropout": config.fraction("embd_pdrop", 0.1),
        }

    @staticmethod
    def adapt(weights: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        for name, value in weights.items():
            if ".c_" in name and value.ndim == 2:  # stored as (inputs, outputs)
                weights[name] = value.t().contiguous()
        rules = {
            r"^transformer\.": "",
            r"\.attn\.(masked_)?bias$|^lm_head\.": None,  # a causal mask; the embedding again
            r"^wte": "words",
            r"^wpe": "positions",
            r"^h\.": "blocks.",
            r"^ln_f": "norm",
            r"ln_(\d)": r"norm\1",
            r"attn\.c_attn": "qkv",
            r"attn\.c_proj": "project",
            r"mlp\.c_fc": "expand",
            r"mlp\.c_proj": "contract",
        }
        return renamed(weights, rules)


def _choose(
    logits: Tensor, temperature: float, top_k: int | None, generator: tcore.Generator | None
) -> Tensor:
    if temperature == 0:
        return logits.argmax(1, keepdim=True)
    if top_k is None or top_k >= logits.shape[1]:
        return (logits.float() / temperature).softmax(1).multinomial(1, generator=generator)
    best, ids = logits.topk(top_k)
    return ids.gather(1, _choose(best, temperature, None, generator))
