import pytest

import tautograd
import tcore
import tnn
import tnn.functional as F
from tcore.testing import assert_close
from tnn.attention import SDPBackend, bias, sdpa_kernel


@pytest.fixture(autouse=True)
def seeded():
    tcore.manual_seed(0)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("tcore._composites.attention_dropout._BLOCK", 20_000)


def operands(queries, keys):
    shapes = (2, 2, queries, 3), (2, 1, keys, 3), (2, 1, keys, 5)
    return [tcore.randn(shape, dtype=tcore.float64, requires_grad=True) for shape in shapes]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("queries", "keys"), [(2, 7), (100, 300), (70, 520)])
def test_tiled_dropout_equals_the_formula_up_to_second_derivatives(queries, keys, causal):
    inputs, mask = operands(queries, keys), None if causal else tcore.rand(2, 1, 1, keys) > 0.2

    def run(backend):
        tcore.manual_seed(1)
        with sdpa_kernel(backend):
            y = F.scaled_dot_product_attention(*inputs, mask, 0.3, causal, enable_gqa=True)
        after = tcore.rand(2)
        first = tautograd.grad(y.sin().sum(), inputs, retain_graph=True)
        again = tautograd.grad(y.sin().sum(), inputs, create_graph=True)
        second = tautograd.grad(sum(x.square().sum() for x in again), inputs)
        return y, after, first, second, tcore.rand(2)

    assert_close(run(SDPBackend.FLASH_ATTENTION), run(SDPBackend.MATH))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("dropout_p", [0.0, 0.1])
def test_what_attention_saves_is_linear_in_the_length(dropout_p):
    sizes, inputs = [], operands(600, 600)

    def note(x):
        sizes.append(x.untyped_storage().nbytes())
        return x

    with tautograd.graph.saved_tensors_hooks(note, lambda x: x):
        F.scaled_dot_product_attention(*inputs, tcore.rand(1, 600) > 0.5, dropout_p)
    assert 0 < max(sizes) < 600 * 600


def test_a_learned_mask_needs_the_formula():
    mask = tcore.zeros(2, 2, requires_grad=True)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), pytest.raises(RuntimeError, match="MATH"):
        F.scaled_dot_product_attention(*operands(2, 2), mask)
    assert tcore.backends.cuda.math_sdp_enabled()


def test_the_lower_right_mask_continues_a_causal_sequence():
    q, k, v = operands(5, 5)
    whole = F.scaled_dot_product_attention(q, k, v, bias.causal_upper_left(5, 5))
    rest = F.scaled_dot_product_attention(q[:, :, 3:], k, v, bias.causal_lower_right(2, 5))
    assert_close(rest, whole[:, :, 3:])


@pytest.mark.parametrize("norm_first", [False, True])
def test_a_transformer_sees_neither_padding_nor_the_future(norm_first):
    model = tnn.Transformer(8, 2, 2, 2, 16, dropout=0.0, batch_first=True, norm_first=norm_first)
    src, tgt, mask = (
        tcore.randn(1, 6, 8),
        tcore.randn(1, 4, 8),
        model.generate_square_subsequent_mask,
    )
    padding = tcore.arange(6)[None] >= 4
    whole = model(
        src, tgt, tgt_mask=mask(4), src_key_padding_mask=padding, memory_key_padding_mask=padding
    )
    assert_close(model(src[0, :4], tgt[0, :3], tgt_mask=mask(3)), whole[0, :3])


@pytest.mark.parametrize("nested", [False, True])
def test_nested_inference_gives_zeros_for_padding(nested):
    layer = tnn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    encoder = tnn.TransformerEncoder(layer, 1, enable_nested_tensor=nested).eval()
    with tcore.no_grad():
        y = encoder(tcore.randn(1, 3, 8), src_key_padding_mask=tcore.tensor([[False, False, True]]))
    assert y[0].any(1).tolist() == [True, True, not nested]
