"""The Vision Transformer: Dosovitskiy et al., "An Image is Worth 16x16 Words" (2020)."""

from __future__ import annotations

from typing import Any

import tcore
import tnn
from tcore import Tensor
from thub.models import transformer
from thub.models._config import Config
from thub.models._model import Model, renamed


class ViT(Model):
    """Images (batch, channels, size, size) to logits, or with no classes to the class token.

    >>> model = thub.models.ViT(image_size=8, patch_size=4, width=8, depth=1, heads=2)
    >>> model(tcore.ones(2, 3, 8, 8)).shape
    tcore.Size([2, 1000])
    """

    def __init__(
        self,
        *,
        image_size: int = 224,
        patch_size: int = 16,
        channels: int = 3,
        width: int = 768,
        depth: int = 12,
        heads: int = 12,
        hidden: int | None = None,
        num_classes: int = 1000,
        activation: str = "gelu",
        qkv_bias: bool = True,
        eps: float = 1e-12,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
    ) -> None:
        super().__init__(locals())
        tokens = (image_size // patch_size) ** 2 + 1
        self.patches = tnn.Conv2d(channels, width, patch_size, stride=patch_size)
        self.class_token = tcore.Parameter(tcore.zeros(1, 1, width))
        self.positions = tcore.Parameter(tcore.randn(1, tokens, width) * 0.02)
        self.dropout = tnn.Dropout(dropout)
        blocks = [transformer.Block(self.options, norm_first=True) for _ in range(depth)]
        self.blocks = tnn.Sequential(*blocks)
        self.norm = tnn.LayerNorm(width, eps)
        self.replace_head(num_classes)
        transformer.initialise(self)

    def replace_head(self, num_classes: int) -> None:
        self.classifier = self._new_head(self.options["width"], num_classes)

    def forward(self, images: Tensor) -> Tensor:
        size = self.options["image_size"]
        if images.ndim != 4 or images.shape[2:] != (size, size):
            raise ValueError(
                f"ViT: expected images of shape (batch, channels, {size}, {size}),"
                f" not {tuple(images.shape)}"
            )
        x = self.patches(images).flatten(2).transpose(1, 2)
        x = tcore.cat([self.class_token.expand(len(x), -1, -1), x], 1) + self.positions
        logits: Tensor = self.classifier(self.norm(self.blocks(self.dropout(x))[:, 0]))
        return logits

    @staticmethod
    def options_from(config: Config) -> dict[str, Any]:
        kind = config.architecture(["ViTModel", "ViTForImageClassification"])
        return transformer.encoder_options(config, dropout=0.0) | {
            "image_size": config.size("image_size", 224),
            "patch_size": config.size("patch_size", 16),
            "channels": config.size("num_channels", 3),
            "qkv_bias": config.choice("qkv_bias", [True, False], True),
            "num_classes": 0 if kind == "ViTModel" else config.class_count(),
        }

    @staticmethod
    def adapt(weights: dict[str, Tensor], options: dict[str, Any]) -> dict[str, Tensor]:
        rules = {
            r"^vit\.": "",
            r"^pooler\.": None,  # which no classifier uses
            r"^embeddings\.cls_token": "class_token",
            r"^embeddings\.position_embeddings": "positions",
            r"^embeddings\.patch_embeddings\.projection": "patches",
            r"layernorm_before": "norm1",
            r"layernorm_after": "norm2",
            r"^layernorm": "norm",
        }
        return transformer.with_fused_qkv(renamed(weights, rules | transformer.ENCODER_NAMES))
