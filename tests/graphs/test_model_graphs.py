"""Models of many kinds, traced and exported at one size and run at others, with no warning."""

import math

import pytest
from runtimes import check_both

import tautograd
import tcore
import tnn
from thub import models
from tnn import functional as F
from tnn.utils import rnn

pytestmark = pytest.mark.filterwarnings("error::tnn.jit.TracerWarning")


class Composed(tnn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, tnn.ModuleList(parts)

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


def floats(*shapes):
    return [(tcore.randn(shape),) for shape in shapes]


def texts():
    """Ids, and the mask of what is not padding."""
    calls = []
    for batch, length in (2, 5), (4, 9), (1, 3):
        lengths = tcore.randint(1, length + 1, (batch, 1))
        mask = tcore.arange(length) < lengths
        calls.append((tcore.randint(1, 20, (batch, length)) * mask, mask.long()))
    return calls


def ids():
    return [call[:1] for call in texts()]


def u_net(first, second, up, last, x):
    near = first(x)
    far = second(F.max_pool2d(near, 2, ceil_mode=True))
    smooth = F.interpolate(far, size=near.shape[2:], mode="bilinear", align_corners=False)
    blocky = F.interpolate(far, scale_factor=2)[..., : near.size(2), : near.size(3)]
    learned = up(far)
    rows, columns = near.size(2) - learned.size(2), near.size(3) - learned.size(3)
    learned = F.pad(learned, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
    return last(tcore.cat([near, smooth, blocky, learned], 1))


def block(inputs, norm):
    return tnn.Sequential(tnn.Conv2d(inputs, 4, 3, padding=1), norm, tnn.ReLU(inplace=True))


def translate(embed, transformer, source, mask):
    target = embed(source[:, 1:])
    future = tnn.Transformer.generate_square_subsequent_mask(target.size(1))
    padding = {"src_key_padding_mask": mask == 0, "memory_key_padding_mask": mask == 0}
    return transformer(embed(source), target, tgt_mask=future, **padding)


def language_model(embed, recurrent, tokens):
    packed = rnn.pack_padded_sequence(embed(tokens), (tokens != 0).sum(1), True, False)
    output, state = recurrent(packed)
    return *rnn.pad_packed_sequence(output, batch_first=True), state


def with_state(recurrent, x):
    return recurrent(x, (x[:2, :, :3].cos(), x[:2, :, :3].sin()))


def attend_by_hand(project, x):
    batch, length, width = x.size()
    q, k, v = project(x).view(batch, length, 3, 2, width // 2).permute(2, 0, 3, 1, 4)
    angles = tcore.outer(tcore.arange(length), 0.1 ** tcore.arange(2.0)).repeat(1, 2)
    q = q * angles.cos() + tcore.cat([-q[..., 2:], q[..., :2]], -1) * angles.sin()
    scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
    scores.masked_fill_(tcore.ones(length, length).tril() == 0, float("-inf"))
    return (scores.softmax(-1) @ v).transpose(1, 2).contiguous().view(batch, length, width)


def experts(gate, first, second, x):
    tokens = x.reshape(-1, 8)
    shares, chosen = gate(tokens).softmax(-1).topk(1)
    result = tcore.zeros_like(tokens)
    for number, expert in enumerate((first, second)):
        rows, slot = tcore.where(chosen == number)
        result.index_add_(0, rows, expert(tokens[rows]) * shares[rows, slot, None])
    return result.view_as(x)


def warp(locate, x):
    theta = locate(F.adaptive_avg_pool2d(x, 2).flatten(1)).view(-1, 2, 3)
    return F.grid_sample(x, F.affine_grid(theta, x.size(), False), align_corners=False)


def likelihood(linear, x):
    return tnn.distributions.Normal(linear(x), x.exp(), validate_args=False).log_prob(x)


class Swish(tautograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * x.sigmoid()


SMALL = {"width": 8, "depth": 2, "heads": 2}
IMAGES = (2, 3, 16, 16), (1, 3, 13, 22), (3, 3, 9, 9)
SEQUENCES = (2, 2, 8), (5, 3, 8), (3, 1, 8)
MODELS = {
    "resnet": lambda: (models.resnet50(10), floats((2, 3, 32, 32), (1, 3, 40, 65))),
    "bert": lambda: (models.Bert(vocabulary=20, head="words", **SMALL), texts()),
    "gpt2": lambda: (models.GPT2(vocabulary=20, **SMALL), ids()),
    "masked gpt2": lambda: (models.GPT2(vocabulary=20, **SMALL), texts()),
    "vit": lambda: (
        models.ViT(image_size=8, patch_size=4, **SMALL),
        floats((2, 3, 8, 8), (1, 3, 8, 8), (5, 3, 8, 8)),
    ),
    "u-net": lambda: (
        Composed(
            u_net,
            *(block(3, tnn.BatchNorm2d(4)), block(4, tnn.GroupNorm(2, 4))),
            *(tnn.ConvTranspose2d(4, 4, 2, 2), block(16, tnn.InstanceNorm2d(4))),
        ),
        floats(*IMAGES),
    ),
    "spatial transformer": lambda: (Composed(warp, tnn.Linear(12, 6)), floats(*IMAGES)),
    "transformer": lambda: (
        Composed(translate, tnn.Embedding(20, 8), tnn.Transformer(8, 2, 2, 2, 8, batch_first=True)),
        texts(),
    ),
    "encoder": lambda: (tnn.TransformerEncoderLayer(8, 2, 8, norm_first=True), floats(*SEQUENCES)),
    "attention weights": lambda: (
        Composed(lambda m, x: m(x, x[1:], x[1:]), tnn.MultiheadAttention(8, 2, add_bias_kv=True)),
        floats(*SEQUENCES),
    ),
    "attention by hand": lambda: (Composed(attend_by_hand, tnn.Linear(8, 24)), floats(*SEQUENCES)),
    "experts": lambda: (
        Composed(experts, tnn.Linear(8, 2), tnn.Linear(8, 8), tnn.Linear(8, 8)),
        floats(*SEQUENCES),
    ),
    "gru": lambda: (tnn.GRU(8, 3, 2, batch_first=True, dropout=0.5), floats(*SEQUENCES)),
    "lstm with a state": lambda: (
        Composed(with_state, tnn.LSTM(8, 3, bidirectional=True)),
        floats(*SEQUENCES),
    ),
    **{
        f"packed {kind.__name__}": lambda kind=kind: (
            Composed(language_model, tnn.Embedding(20, 4), kind(4, 3, 2, bidirectional=True)),
            ids(),
        )
        for kind in (tnn.LSTM, tnn.GRU)
    },
    "weight norm": lambda: (
        tnn.utils.parametrizations.weight_norm(tnn.Conv2d(3, 2, 1)),
        floats(*IMAGES),
    ),
    "spectral norm": lambda: (tnn.utils.spectral_norm(tnn.Conv2d(3, 2, 1)), floats(*IMAGES)),
    "distribution": lambda: (Composed(likelihood, tnn.Linear(8, 8)), floats(*SEQUENCES)),
    "compiled": lambda: (tnn.compile(block(3, tnn.BatchNorm2d(4))), floats(*IMAGES)),
    "scripted": lambda: (tnn.jit.script(block(3, tnn.BatchNorm2d(4))), floats(*IMAGES)),
    "traced": lambda: (
        tnn.jit.trace(block(3, tnn.BatchNorm2d(4)).eval(), tcore.ones(IMAGES[0])),
        floats(*IMAGES),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_runs_at_other_sizes(name):
    model, calls = MODELS[name]()
    with tcore.no_grad():
        check_both(model.eval(), calls, rtol=1e-4, atol=1e-4)


def test_a_custom_function_is_exported_as_its_forward():
    with pytest.warns(tnn.jit.TracerWarning, match="not the custom backward"):
        check_both(lambda x: Swish.apply(x) + 1, floats(*SEQUENCES))
