"""Each case runs in both libraries from one seed, and must leave their generators equal too."""

import contextlib
import io
import types

import numpy as np
import pytest
import torch
import torch.nn.attention.bias

import tcore
import tnn
import tnn.attention
import tnn.utils.rnn

OURS = types.SimpleNamespace(core=tcore, nn=tnn, F=tnn.functional)
THEIRS = types.SimpleNamespace(core=torch, nn=torch.nn, F=torch.nn.functional)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def flatten(value):
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in flatten(item)]
    return [] if value is None else [value]


def observe(case, lib):
    lib.core.manual_seed(0)
    results, leaves = case(lib)
    results = flatten(results)
    learned = [x for x in results if x.requires_grad]
    if learned:
        sum((x * lib.core.randn(x.shape, dtype=x.dtype)).sum() for x in learned).backward()
    return results + [x.grad for x in leaves] + [lib.core.rand(3)]


def agree(case, tolerance=2e-5):
    for ours, theirs in zip(observe(case, OURS), observe(case, THEIRS), strict=True):
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert str(ours.dtype).split(".")[1] == str(theirs.dtype).split(".")[1]
            expected = theirs.detach().numpy()
            size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            np.testing.assert_allclose(
                ours.detach().numpy(), expected, rtol=0, atol=tolerance * size, strict=True
            )


LAYERS = [
    ("RNN", {}),
    ("RNN", {"nonlinearity": "relu", "bias": False}),
    ("GRU", {}),
    ("LSTM", {}),
    ("LSTM", {"proj_size": 5, "bias": False}),
]


@pytest.mark.parametrize("form", ["plain", "batch_first", "unbatched", "packed"])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize(("batch", "hidden"), [(2, 7), (53, 70)])
@pytest.mark.parametrize(("name", "options"), LAYERS)
def test_recurrent_stacks_with_dropout(name, options, batch, hidden, bidirectional, form):
    def case(lib):
        layer = getattr(lib.nn, name)(
            6,
            hidden,
            3,
            dropout=0.3,
            bidirectional=bidirectional,
            batch_first=form == "batch_first",
            **options,
        )
        shape = {"batch_first": (batch, 5, 6), "unbatched": (5, 6)}.get(form, (5, batch, 6))
        x = given = lib.core.randn(shape, requires_grad=True)
        leading = (3 * (1 + bidirectional), *([] if form == "unbatched" else [batch]))
        widths = [options.get("proj_size", hidden), hidden][: 1 + (name == "LSTM")]
        states = [lib.core.randn(*leading, width, requires_grad=True) for width in widths]
        if form == "packed":
            lengths = lib.core.randint(1, 6, (batch,))
            is_sorted = batch > 16  # PyTorch's sort of so many is not stable
            lengths = lengths.sort(descending=True)[0] if is_sorted else lengths
            given = lib.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=is_sorted)
        return layer(given, states if name == "LSTM" else states[0]), [
            x,
            *states,
            *layer.parameters(),
        ]

    agree(case)


@pytest.mark.parametrize("batch_first", [False, True])
def test_packing_and_padding(batch_first):
    def case(lib):
        rnn = lib.nn.utils.rnn
        items = [lib.core.randn(n, 2, requires_grad=True) for n in (2, 4, 1, 4, 2)]
        packed = rnn.pack_sequence(items, enforce_sorted=False)
        padded = rnn.pad_packed_sequence(packed, batch_first, -1.0, total_length=6)
        left = rnn.pad_sequence(items, batch_first, 7.0, "left")
        strides = lib.core.tensor([padded[0].stride(), left.stride()])
        return [packed, padded, left, strides, rnn.unpack_sequence(packed)], items

    agree(case)


@pytest.mark.parametrize("masking", ["none", "causal", "padding", "bias"])
@pytest.mark.parametrize(
    ("leading", "shared", "queries", "keys"),
    [((2, 4), 2, 37, 45), ((3,), 3, 2, 9), ((2, 2, 2), 1, 5, 6), ((1, 2), 1, 170, 600)],
)
def test_attention_drops_the_same_weights(leading, shared, queries, keys, masking, monkeypatch):
    monkeypatch.setattr("tcore._composites.attention_dropout._BLOCK", 40_000)

    def case(lib):
        q = lib.core.randn(*leading, queries, 4, requires_grad=True)
        k, v = (lib.core.randn(*leading[:-1], shared, keys, 4, requires_grad=True) for _ in "kv")
        masks = {"padding": lib.core.rand(1, keys) > 0.3, "bias": lib.core.randn(queries, 1)}
        options = {"is_causal": masking == "causal", "enable_gqa": True}
        return lib.F.scaled_dot_product_attention(q, k, v, masks.get(masking), 0.2, **options), [
            q,
            k,
            v,
        ]

    agree(case)


@pytest.mark.parametrize("corner", ["upper_left", "lower_right"])
@pytest.mark.parametrize("plain", [False, True])
def test_causal_biases(corner, plain):
    def case(lib):
        attention = lib.nn.attention
        q, k = (lib.core.randn(2, 2, n, 4, requires_grad=True) for n in (3, 7))
        bias = getattr(attention.bias, f"causal_{corner}")(3, 7)
        with (
            attention.sdpa_kernel(attention.SDPBackend.MATH) if plain else contextlib.nullcontext()
        ):
            return lib.F.scaled_dot_product_attention(q, k, k, attn_mask=bias), [q, k]

    agree(case)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
def test_transformer_with_dropout_and_padding(norm_first, batch_first, training):
    def case(lib):
        model = lib.nn.Transformer(8, 2, 2, 2, 16, batch_first=batch_first, norm_first=norm_first)
        src, tgt = (lib.core.randn((3, n, 8) if batch_first else (n, 3, 8)) for n in (6, 4))
        padding = lib.core.arange(6) >= lib.core.tensor([[6], [2], [4]])
        mask = model.generate_square_subsequent_mask(4)
        with lib.core.set_grad_enabled(training):
            output = model.train(training)(src, tgt, tgt_mask=mask, src_key_padding_mask=padding)
        return output, list(model.parameters())

    agree(case)


@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_ctc_with_empty_and_impossible_targets(reduction, zero_infinity):
    def case(lib):
        x = lib.core.randn(60, 6, 19).log_softmax(-1).requires_grad_()
        targets = lib.core.randint(0, 3, (6, 20))
        lengths = [60, 55, 3, 7, 0, 0], [20, 9, 5, 0, 0, 2]
        return lib.F.ctc_loss(x, targets, *lengths, 4, reduction, zero_infinity), [x]

    agree(case, 2e-4)  # float32 logarithms near -150 are 1.5e-5 apart


@pytest.mark.parametrize("padding_idx", [None, -2])
@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bags(mode, padding_idx):
    def case(lib):
        bag = lib.nn.EmbeddingBag(6, 19, mode=mode, padding_idx=padding_idx, max_norm=4.0)
        factors = lib.core.randn(30, requires_grad=True) if mode == "sum" else None
        output = bag(lib.core.randint(6, (30,)), lib.core.tensor([0, 0, 4, 5, 30]), factors)
        return [output, bag.weight], flatten([bag.weight, factors])

    agree(case)


@pytest.mark.parametrize(("writer", "reader"), [(OURS, THEIRS), (THEIRS, OURS)])
@pytest.mark.parametrize("name", ["LSTM", "TransformerEncoderLayer"])
def test_whole_modules_cross_over_in_checkpoints(name, writer, reader):
    layer, file = getattr(writer.nn, name)(2, 2, batch_first=True).eval(), io.BytesIO()
    writer.core.save(layer, file)
    file.seek(0)
    loaded = reader.core.load(file, weights_only=False)
    x = [[[1.0, 2.0], [0.0, -1.0]]]
    got, expected = loaded(reader.core.tensor(x))[0], layer(writer.core.tensor(x))[0]
    np.testing.assert_allclose(got.tolist(), expected.tolist(), atol=1e-5)
