"""Small untrained models of `transformers`. Run under compat: python -m tcore.compat -m pytest."""

import sys

import pytest
from runtimes import check_both

import tcore
import tnn

if "tcore.compat" not in sys.modules:
    pytest.skip("needs python -m tcore.compat", allow_module_level=True)
transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.filterwarnings("error::tnn.jit.TracerWarning")

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT = {**SMALL, "vocab_size": 30, "intermediate_size": 16, "pad_token_id": 0}
CONFIGS = {
    "bert": TEXT,
    "distilbert": {**TEXT, "hidden_dim": 16},
    "roberta": TEXT,
    "gpt2": TEXT,
    "llama": {**TEXT, "num_key_value_heads": 2},
    "t5": {"vocab_size": 30, "d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 4},
    "vit": {**SMALL, "intermediate_size": 16, "image_size": 32, "patch_size": 8},
    "resnet": {"embedding_size": 4, "hidden_sizes": [8, 8], "depths": [1, 1]},
    "convnext": {"num_stages": 2, "hidden_sizes": [8, 8], "depths": [1, 1]},
}


class Plain(tnn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, mask=None):
        if mask is None:
            return self.model(x).last_hidden_state
        more = {"decoder_input_ids": x[:, 1:]} if self.model.config.is_encoder_decoder else {}
        return self.model(x, attention_mask=mask, **more).last_hidden_state


def text(batch, length, padding):
    mask = tcore.ones(batch, length, dtype=tcore.int64)
    mask[0, length - padding :] = 0
    return tcore.randint(3, 30, (batch, length)) * mask, mask


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_model_runs_at_other_sizes_and_with_other_padding(kind):
    config = transformers.AutoConfig.for_model(kind, **CONFIGS[kind])
    model = Plain(transformers.AutoModel.from_config(config)).eval()
    calls = [text(4, 5, 0), text(3, 9, 4), text(1, 4, 1)]
    if "vocab_size" not in CONFIGS[kind]:
        calls = [(tcore.randn(batch, 3, 32, 32),) for batch in (2, 1, 3)]
    check_both(model, calls, rtol=1e-4, atol=1e-4)
