import copy

import pytest

import tcore
import tnn
import tnn.functional as F

DTYPES = [tcore.float32, tcore.float64, tcore.bfloat16, tcore.float16]


def bits(tensor):
    return tensor.detach().contiguous().flatten().view(tcore.uint8).numpy().tobytes()


@pytest.fixture
def deterministic():
    tcore.use_deterministic_algorithms(True)
    yield
    tcore.use_deterministic_algorithms(False)


class Call(tnn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def attend(**options):
    return lambda x: F.scaled_dot_product_attention(*x.unbind(1), **options)


# A layer, the shape of a sample, and the largest batch.
LAYERS = {
    "tiny linear": (lambda: tnn.Linear(3, 2), (3,), 70),
    "linear": (lambda: tnn.Linear(500, 77), (500,), 300),
    "linear to one": (lambda: tnn.Linear(130, 1), (130,), 300),
    "long linear": (lambda: tnn.Linear(5000, 10), (5000,), 400),
    "linear on sequences": (lambda: tnn.Linear(40, 200, bias=False), (2, 40), 70),
    "3x3": (lambda: tnn.Conv2d(16, 16, 3, padding=1), (16, 4, 5), 20),
    "3x3 by Winograd": (lambda: tnn.Conv2d(20, 24, 3, padding=1), (20, 9, 7), 20),
    "1x1 on planes": (lambda: tnn.Conv2d(500, 3, 1), (500, 9, 8), 12),
    "grouped": (lambda: tnn.Conv2d(12, 18, (3, 5), 1, 2, 2, groups=3), (12, 9, 8), 20),
    "deep": (lambda: tnn.Conv2d(100, 70, 3, 2, 1), (100, 5, 5), 40),
    "3-D": (lambda: tnn.Conv3d(3, 5, 3, padding=1), (3, 4, 5, 6), 12),
    "transposed by Winograd": (lambda: tnn.ConvTranspose2d(16, 16, 3), (16, 7, 6), 12),
    "1x1": (lambda: tnn.Conv2d(40, 24, 1), (40, 1, 1), 70),
    "strided": (lambda: tnn.Conv1d(5, 7, 4, stride=2), (5, 30), 20),
    "depthwise": (lambda: tnn.Conv2d(12, 12, 3, groups=12), (12, 6, 6), 20),
    "transposed": (lambda: tnn.ConvTranspose2d(8, 4, 4, 2, 1), (8, 3, 3), 20),
    "layer norm": (lambda: tnn.LayerNorm(333), (333,), 300),
    "long layer norm": (lambda: tnn.LayerNorm(40_000), (40_000,), 12),
    "attention": (attend, (3, 2, 110, 16), 12),
    "causal attention": (lambda: attend(is_causal=True), (3, 1, 200, 8), 12),
    "attention of one query": (attend, (3, 4, 1, 32), 20),
    "block": (
        lambda: tnn.TransformerEncoderLayer(32, 4, 50, 0.0, "gelu", batch_first=True),
        (3, 32),
        20,
    ),
}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", LAYERS)
def test_a_sample_has_the_same_bits_in_any_batch(deterministic, name, dtype):
    make, shape, largest = LAYERS[name]
    tcore.manual_seed(0)
    layer, x = make(), tcore.randn(largest, *shape, dtype=dtype)
    if isinstance(layer, tnn.Module):
        layer.to(dtype)
    whole = layer(x)
    for start, count in [(0, 1), (5, 1), (1, 2), (0, 3), (2, 4), (3, 7), (0, largest - 1)]:
        part = slice(start, start + count)
        assert bits(layer(x[part])) == bits(whole[part]), part


@pytest.mark.parametrize("name", LAYERS)
def test_a_frozen_layer_gives_the_same_bits_in_any_batch_and_on_any_threads(deterministic, name):
    make, shape, largest = LAYERS[name]
    tcore.manual_seed(0)
    layer, x = make(), tcore.randn(largest, *shape)
    if not isinstance(layer, tnn.Module):
        layer = Call(layer)
    frozen = tnn.jit.freeze(tnn.jit.trace(layer.eval(), x[:4]))
    whole, before = frozen(x), tcore.get_num_threads()
    try:
        for count in (1, 2, 5):
            tcore.set_num_threads(count)
            for part in (slice(0, 1), slice(5, 7), slice(1, 4), slice(3, 10), slice(None)):
                assert bits(frozen(x[part])) == bits(whole[part]), (count, part)
                assert bits(layer(x[part])) == bits(layer(x)[part]), (count, part)
    finally:
        tcore.set_num_threads(before)


@pytest.mark.parametrize("freezes", [False, True])
@pytest.mark.parametrize("kind", [tnn.Conv2d, tnn.ConvTranspose2d])
def test_a_nan_in_one_image_leaves_the_bits_of_the_others(deterministic, kind, freezes):
    layer, x = kind(32, 32, 3, padding=1).eval(), tcore.randn(5, 32, 16, 16)
    if freezes:
        layer = tnn.jit.freeze(tnn.jit.trace(layer, x))
    x[1, 0, 4, 4] = x[2, 0, 4, 4] = x[4, 3, 9, 9] = tcore.nan
    whole = layer(x)
    assert whole.isnan().sum((1, 2, 3)).tolist() == [0, 9 * 32, 9 * 32, 0, 9 * 32]
    for i in range(5):
        assert bits(layer(x[i : i + 1])) == bits(whole[i : i + 1])


class LanguageModel(tnn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.rnn = tnn.Embedding(300, 64), tnn.LSTM(64, 64, batch_first=True)
        self.block = tnn.TransformerEncoderLayer(64, 2, 256, batch_first=True)
        self.head = tnn.Linear(64, 300)

    def forward(self, ids):
        return self.head(self.block(self.rnn(self.embed(ids))[0])).transpose(1, 2)


def language_task():
    return LanguageModel(), *tcore.randint(300, (2, 20, 50))


def image_task():
    model = tnn.Sequential(
        *(tnn.Conv2d(3, 32, 5, 2), tnn.BatchNorm2d(32), tnn.ReLU(), tnn.Conv2d(32, 32, 3)),
        *(tnn.Conv2d(32, 32, 3, groups=32), tnn.Conv2d(32, 48, 1), tnn.MaxPool2d(2)),
        *(tnn.Flatten(), tnn.Dropout(), tnn.Linear(48 * 7 * 7, 10)),
    )
    return model, tcore.randn(12, 3, 40, 40), tcore.randint(10, (12,))


@pytest.mark.parametrize("halves", [False, True])
@pytest.mark.parametrize("task", [language_task, image_task])
def test_training_gives_the_same_bits_with_any_number_of_threads(task, halves):
    tcore.manual_seed(0)
    start, x, y = task()
    before, results = tcore.get_num_threads(), set()
    try:
        for count in (1, 2, 5):
            tcore.set_num_threads(count)
            tcore.manual_seed(1)
            model = copy.deepcopy(start)
            optimizer = tnn.optim.AdamW(model.parameters())
            for _ in range(2):
                optimizer.zero_grad()
                with tcore.autocast("cpu", enabled=halves):
                    F.cross_entropy(model(x), y).backward()
                tnn.utils.clip_grad_norm_(model.parameters(), 0.1)
                optimizer.step()
            results.add(tuple(map(bits, model.state_dict().values())))
    finally:
        tcore.set_num_threads(before)
    assert len(results) == 1
