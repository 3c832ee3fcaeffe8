"""BERT: Devlin et al., "Pre-training of Deep Bidirectional Transformers" (2018)."""

from __future__ import annotations

from typing import Any, NamedTuple

import tcore
import tnn
from tcore import Tensor
from thub.models import transformer
from thub.models._config import Config
from thub.models._model import Model, renamed

_HEADS = {
    "BertModel": None,
    "BertForMaskedLM": "words",
    "BertForPreTraining": "words",
    "BertForSequenceClassification": "sequence",
    "BertForTokenClassification": "tokens",
    "BertForQuestionAnswering": "tokens",  # two classes: an answer's start and its end
}


class BertOutput(NamedTuple):
    last_hidden_state: Tensor  # (batch, tokens, width)
    pooler_output: Tensor | None  # (batch, width)
    logits: Tensor | None  # of the head


class Bert(Model):
    """Token ids (batch, tokens) to a `BertOutput`. `attention_mask` is 0 at padding.

    `head` is ``"words"`` (a logit for each word of the vocabulary at each token), ``"tokens"``
    (`num_classes` logits at each token), ``"sequence"`` (one set for the whole text) or None.

    >>> model = thub.models.Bert(vocabulary=9, width=8, depth=1, heads=2, head="words")
    >>> model(tcore.tensor([[1, 2, 3]])).logits.shape
    tcore.Size([1, 3, 9])
    """

    def __init__(
        self,
        *,
        vocabulary: int = 30522,
        max_length: int = 512,
        segments: int = 2,
        width: int = 768,
        depth: int = 12,
        heads: int = 12,
        hidden: int | None = None,
        head: str | None = None,
        num_classes: int = 0,
        pooler: bool = True,
        pad_token_id: int | None = 0,
        activation: str = "gelu",
        eps: float = 1e-12,
        dropout: float = 0.1,
        attention_dropout: float = 0.1,
        head_dropout: float | None = None,
    ) -> None:
        super().__init__(locals())
        if head not in _HEADS.values() or bool(num_classes) != (head in ("sequence", "tokens")):
            raise ValueError(
                "Bert: head is 'sequence' or 'tokens' with num_classes, or 'words' or None"
                f" without; not {head!r} with {num_classes}"
            )
        self.words = tnn.Embedding(vocabulary, width, padding_idx=pad_token_id)
        self.positions = tnn.Embedding(max_length, width)
        self.segments = tnn.Embedding(segments, width)
        self.norm = tnn.LayerNorm(width, eps)
        self.dropout = tnn.Dropout(dropout)
        blocks = [transformer.Block(self.options, norm_first=False) for _ in range(depth)]
        self.blocks = tnn.ModuleList(blocks)
        self.pooler = tnn.Linear(width, width) if pooler or head == "sequence" else None
        if head == "words":
            between = transformer.ACTIVATIONS[activation]()
            self.predict = tnn.Sequential(
                tnn.Linear(width, width), between, tnn.LayerNorm(width, eps)
            )
            self.word_bias = tcore.Parameter(tcore.zeros(vocabulary))
        self.head_dropout = tnn.Dropout(dropout if head_dropout is None else head_dropout)
        self.classifier = self._new_head(width, num_classes)
        transformer.initialise(self)

    def replace_head(self, num_classes: int) -> None:
        """A classifier of tokens stays one; any other model comes to classify whole texts."""
        width, old = self.options["width"], self.options["head"]
        self.classifier = self._new_head(width, num_classes)
        if old == "words":
            del self.predict, self.word_bias
        self.options["head"] = (
            ("tokens" if old == "tokens" else "sequence") if num_classes else None
        )
        if self.options["head"] == "sequence" and self.pooler is None:
            self.pooler, self.options["pooler"] = self._new_linear(width, width), True

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> BertOutput:
        transformer.check_ids("Bert", input_ids, attention_mask, 0, self.options["max_length"])
        segments = tcore.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        positions = tcore.arange(input_ids.shape[1], device=input_ids.device)
        x = self.words(input_ids) + self.segments(segments) + self.positions(positions)
        x = self.dropout(self.norm(x))
        mask = None if attention_mask is None else attention_mask[:, None, None] != 0
        for block in self.blocks:
            x = block(x, mask)
        pooled = None if self.pooler is None else self.pooler(x[:, 0]).tanh()
        head, logits = self.options["head"], None
        if head == "words":  # the output layer is the embedding
            logits = tnn.functional.linear(self.predict(x), self.words.weight, self.word_bias)
        elif head is not None:
            logits = self.classifier(self.head_dropout(pooled if head == "sequence" else x))
        return BertOutput(x, pooled, logits)

    @staticmethod
    def options_from(config: Config) -> dict[str, Any]:
        config.require(position_embedding_type="absolute", tie_word_embeddings=True)
        config.require(is_decoder=False, add_cross_attention=False)
        head, options = (
            _HEADS[config.architecture(_HEADS)],
            transformer.encoder_options(config, 0.1),
        )
        return options | {
            "vocabulary": config.size("vocab_size", 30522),
            "max_length": config.size("max_position_embeddings", 512),
            "segments": config.size("type_vocab_size", 2),
            "pad_token_id": config.get("pad_token_id", 0),
            "head": head,
            "num_classes": config.class_count() if head in ("sequence", "tokens") else 0,
            "head_dropout": config.fraction("classifier_dropout", options["dropout"]),
        }

    @staticmethod
    def adapt(weights: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        rules = {
            r"^bert\.": "",
            r"position_ids$|^cls\.seq_relationship|^cls\.predictions\.decoder": None,
            r"^cls\.predictions\.": "cls." if options["head"] == "words" else None,
            r"\.gamma$": ".weight",
            r"\.beta$": ".bias",
            r"^embeddings\.(word|position)_embeddings": r"\1s",
            r"^embeddings\.token_type_embeddings": "segments",
            r"^embeddings\.LayerNorm": "norm",
            r"attention\.output\.LayerNorm": "norm1",
            r"output\.LayerNorm": "norm2",
            r"^pooler\.dense": "pooler",
            r"^cls\.transform\.dense": "predict.0",
            r"^cls\.transform\.LayerNorm": "predict.2",
            r"^cls\.bias": "word_bias",
            r"^qa_outputs": "classifier",
        }
        weights = transformer.with_fused_qkv(renamed(weights, rules | transformer.ENCODER_NAMES))
        options["pooler"] = "pooler.weight" in weights
        return weights
