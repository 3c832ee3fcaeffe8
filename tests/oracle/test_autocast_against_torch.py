"""The dtypes of results under autocast.

CUDA's rules are checked with no GPU: on PyTorch's fake tensors, and on our meta device.
"""

import contextlib
import warnings

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import tcore
import tnn

# `m` is a 4 by 4 matrix, `v` a vector, `i` indices, `w` a float32 matrix, `x(...)` any shape.
CALLS = """
m @ w; m @ v; v @ v; m.mm(m); m.mv(v); v.dot(v); v.vdot(v); m.addmm(m, w); v.addmv(m, v)
m.addr(v, v); x(2, 4, 4).bmm(x(2, 4, 4)); m.addbmm(x(2, 4, 4), x(2, 4, 4))
m.baddbmm(x(2, 4, 4), x(2, 4, 4)); t.einsum('ij,jk', m, m); t.einsum('ij,ij->ij', m, m)
t.tensordot(m, m, 1); t.tensordot(m, m, 2); t.inner(m, m); t.inner(v, v); t.outer(v, v)
t.kron(m, m); t.linalg.multi_dot([m, m, m]); t.linalg.vecdot(m, m); m.matrix_power(3)
m.clone().addmm_(m, m); t.mm(m, m, out=m.clone()); m.double() @ m.double(); m.exp(); m.log()
m.log1p(); m.rsqrt(); m.sqrt(); m.tanh(); m.tan(); m.acos(); m ** 2; 2 ** m; m.square()
m.reciprocal(); m + w; m * 2; m.atan2(w); m.addcmul(m, w); m.addcdiv(m, m); m.sum()
m.sum(0, dtype=m.dtype); i.sum(); m.mean(); m.prod(); m.cumsum(0); m.cumprod(0); m.var(); m.norm()
m.logsumexp(0); m.max(0); m.softmax(0); m.log_softmax(0, dtype=m.dtype); m.trace(); m.sort()
t.linalg.norm(m); t.linalg.vector_norm(m); m.dist(m); m.renorm(2, 0, 1); t.trapezoid(m)
t.cat([m, w]); t.stack([m, m]); m.index_put((i,), m); m.scatter_add(0, i.expand(4, 4), m); m.T
F.linear(m, w); F.bilinear(m, m, x(2, 4, 4)); F.prelu(m, v); F.gelu(m); F.softplus(m)
F.normalize(m); F.embedding(i, m); F.dropout(m); F.cosine_similarity(m, m)
F.pairwise_distance(m, m); F.softmin(m, 0); F.cross_entropy(m, i); F.nll_loss(m, i)
F.mse_loss(m, w); F.l1_loss(m, m); F.huber_loss(m, m); F.smooth_l1_loss(m, m)
F.kl_div(m, m, reduction='sum'); F.binary_cross_entropy_with_logits(m, m); F.soft_margin_loss(m, m)
F.margin_ranking_loss(v, v, v); F.triplet_margin_loss(m, m, m); F.poisson_nll_loss(m, m)
F.hinge_embedding_loss(m, m); F.cosine_embedding_loss(m, m, v)
F.scaled_dot_product_attention(x(1, 2, 4, 8), x(1, 2, 4, 8), x(1, 2, 4, 8), attn_mask=w)
F.interpolate(x(1, 2, 4, 4), 6); F.interpolate(x(1, 2, 4, 4), 6, mode='bilinear'); F.pad(m, (1, 1))
F.pad(m, (1, 1), 'reflect'); F.pad(m, (1, 1), 'replicate'); F.pad(m, (1, 1), 'circular')
F.pad(x(1, 3, 3, 3), [1] * 6, 'reflect'); F.conv1d(m, x(2, 4, 3))
F.conv2d(x(1, 2, 4, 4), t.rand(2, 2, 3, 3)); F.layer_norm(m, [4], v)
F.conv_transpose2d(x(1, 2, 4, 4), t.rand(2, 2, 3, 3)); F.group_norm(m, 2); F.rms_norm(m, [4], v)
"""
# Fake tensors cannot run these, or the ops take no halves on CUDA.
ON_THE_CPU = """
t.linalg.inv(m); t.linalg.svd(m); t.linalg.qr(m); t.linalg.eigh(m); t.linalg.solve(m, m); t.cov(m)
t.fft.rfft(m); t.polar(m, m); m.quantile(0.5); t.cdist(m, m); m.index_copy(0, i, w); w.matrix_exp()
F.binary_cross_entropy(m, m); F.multi_margin_loss(m, i); nn.AvgPool3d(2)(x(1, 2, 2, 2))
F.ctc_loss(x(4, 1, 4), i[None, 1:3], [4], [2]); nn.RNN(4, 3)(m); nn.GRU(4, 3)(m)
F.grid_sample(x(1, 2, 4, 4), x(1, 3, 3, 2), align_corners=True)
nn.Linear(4, 2)(m); nn.Conv1d(4, 2, 3)(m); nn.Conv2d(2, 2, 3)(x(1, 2, 4, 4))
nn.ConvTranspose2d(2, 2, 3)(x(1, 2, 4, 4)); nn.Conv3d(1, 2, 1)(x(1, 1, 2, 2, 2))
nn.BatchNorm1d(4)(m); nn.LayerNorm(4)(m); nn.GroupNorm(2, 4)(m); nn.RMSNorm(4)(m)
nn.InstanceNorm1d(2, affine=True)(x(2, 2, 4)); nn.MaxPool1d(2)(m); nn.MaxPool2d(2)(x(1, 4, 4))
nn.MaxPool3d(2)(x(1, 2, 2, 2)); nn.AvgPool2d(2)(x(1, 4, 4)); nn.AdaptiveAvgPool2d(1)(x(1, 4, 4))
nn.RNNCell(4, 3)(m); nn.GRUCell(4, 3)(m); nn.LSTMCell(4, 3)(m); nn.MultiheadAttention(4, 2)(m, m, m)
nn.TransformerEncoderLayer(4, 2, 8)(m); nn.TransformerDecoderLayer(4, 2, 8)(m, m)
"""


def split(text):
    return [call.strip() for line in text.split("\n") for call in line.split(";") if call]


def dtypes_of(result):
    if isinstance(result, (tuple, list)):
        return [name for item in result for name in dtypes_of(item)]
    return [str(result.dtype).partition(".")[2]]


def evaluate(call, t, nn, device, given):
    def x(*shape):
        return t.rand(shape, dtype=getattr(t, given))

    with t.device(device), t.no_grad(), warnings.catch_warnings(action="ignore"):
        names = {"m": x(4, 4), "v": x(4), "w": t.rand(4, 4), "i": t.arange(4)}
        return dtypes_of(eval(call, {"t": t, "nn": nn, "F": nn.functional, "x": x, **names}))


@pytest.mark.parametrize("given", ["float32", "bfloat16"])
@pytest.mark.parametrize("call", split(CALLS + ON_THE_CPU))
def test_dtypes_on_the_cpu(call, given):
    with torch.autocast("cpu"), tcore.autocast("cpu"):
        expected = evaluate(call, torch, torch.nn, "cpu", given)
        assert evaluate(call, tcore, tnn, "cpu", given) == expected


@contextlib.contextmanager
def cuda_rules():
    torch.set_autocast_enabled("cuda", True)
    tcore._C.exchange_autocast_devices(1 << 1)
    try:
        with FakeTensorMode():
            yield
    finally:
        torch.set_autocast_enabled("cuda", False)
        tcore._C.exchange_autocast_devices(0)


@pytest.mark.parametrize("given", ["float32", "float16"])
@pytest.mark.parametrize("call", split(CALLS))
def test_dtypes_for_cuda(call, given):
    with cuda_rules():
        expected = evaluate(call, torch, torch.nn, "cuda", given)
        assert evaluate(call, tcore, tnn, "meta", given) == expected


def test_training_follows_the_same_loss_curve():
    def train(t, nn, optim):
        t.manual_seed(0)
        model = nn.Sequential(
            *(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(64, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 3)),
        )
        images, labels = t.randn(16, 1, 6, 6), t.randint(3, (16,))
        optimizer, losses = optim.SGD(model.parameters(), 0.05), []
        for _ in range(8):
            optimizer.zero_grad()
            with t.autocast("cpu"):
                loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        return losses

    expected = train(torch, torch.nn, torch.optim)
    assert train(tcore, tnn, tnn.optim) == pytest.approx(expected, rel=2**-7)  # bfloat16's epsilon
