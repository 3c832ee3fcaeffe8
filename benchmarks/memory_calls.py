"""The calls that memory.py measures, as expressions over the names in `torch` and these inputs.

x, y      a million values: a square matrix or its transpose, one long line, or four columns
i, j, m   indices into the last dimension, and a mask, with the shape and layout of x
k, w      indices into the last dimension, and values, as long as that dimension
im, c     x as ten images, as one, or as ten with their channels last; a value for each channel
s         a positive definite matrix
b, t      x as 10,000 square matrices that are positive definite, and as one tall matrix
grad      grad(function, *tensors) runs the function and its backward pass
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

FLOATS, INTEGERS = ["float32", "bfloat16"], ["int64", "uint8"]
NUMBERS = FLOATS + INTEGERS
PRECISE = ["float32", "float64", "complex64"]
OTHERS = ["float16", "float64", "complex64", "int32", "bool"]
SQUARE, LINE, MATRICES = ["square"], ["line"], ["square", "transposed"]
LAYOUTS = MATRICES + LINE


class Case(NamedTuple):
    dtype: str
    layout: str
    call: str

    @property
    def name(self) -> str:
        return " ".join(self)

    @property
    def warm_up_side(self) -> int:
        """Small, but enough to load the routines of a large decomposition."""
        return 140 if self.call in LINEAR_ALGEBRA else 20


def inputs(torch: Any, dtype: str, layout: str, side: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    shape = {"line": (side * side,), "tall": (side * side // 4, 4)}.get(layout, (side, side))

    def values(*shape: int) -> Any:
        if "complex" in dtype:
            real, imaginary = random.uniform(0.01, 0.99, (2, *shape))
            return torch.from_numpy((real + 1j * imaginary).astype(dtype))
        if "float" in dtype:
            array = random.uniform(0.01, 0.99, shape).astype(np.float32)
            return torch.from_numpy(array).to(getattr(torch, dtype))
        bounds = (0, 2) if dtype == "bool" else (1, 100)
        return torch.from_numpy(random.integers(*bounds, shape).astype(dtype))

    def indices(*size: int) -> Any:
        return torch.from_numpy(random.integers(0, shape[-1], size))

    def grad(function: Callable[..., Any], *tensors: Any) -> None:
        result = function(*(tensor.detach().requires_grad_() for tensor in tensors))
        result.backward(result.detach())

    mask = torch.from_numpy(random.random(shape) < 0.5)
    names = {"x": values(*shape), "y": values(*shape), "m": mask}
    names |= {"i": indices(*shape), "j": indices(*shape)}
    edge = side // 10
    images = names["x"].view((1, 4, side // 2, -1) if layout == "line" else (10, 10, edge, edge))
    if layout == "transposed":
        names = {name: tensor.t() for name, tensor in names.items()}
        images = names["x"].t().view(10, edge, edge, 10).permute(0, 3, 1, 2)
    names |= {"k": indices(shape[-1]), "w": values(shape[-1]), "c": values(images.shape[1])}
    if dtype in PRECISE and layout == "square":
        for name, size in {"s": (side, side), "b": (-1, 10, 10)}.items():
            array = names["x"].numpy().reshape(size)
            gram = array @ array.conj().mT / size[-1] + np.eye(size[-1], dtype=dtype)
            names[name] = torch.from_numpy(gram)
        names["t"] = names["x"].view(-1, edge)
    lazy = ("fft", "linalg", "lobpcg", "signal", "special")
    names |= {name: getattr(torch, name) for name in lazy}
    return vars(torch) | names | {"im": images, "grad": grad, "F": torch.nn.functional}


def each(template: str, names: str) -> list[str]:
    return [template.format(name) for name in names.split()]


def listed(text: str) -> list[str]:
    """Calls on separate lines, or with semicolons between them."""
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


def with_gradients(calls: list[str], name: str = "x") -> list[str]:
    return calls + [f"grad(lambda {name}: {call}, {name})" for call in calls]


# fmt: off
# Pointwise ops share one loop, so only a few of them are tried in every dtype and layout.
POINTWISE = [
    *each("{}(x)", """acos acosh angle asin asinh atan atanh ceil celu cos cosh deg2rad digamma erf
        erfc erfinv exp2 expm1 floor frac frexp hardshrink i0 isinf isneginf isreal lgamma log log10
        log1p log2 logit nan_to_num reciprocal round rrelu rsqrt selu sgn sigmoid signbit sin sinc
        sinh sqrt tan tanh trunc"""),
    *each("special.{}(x)", """airy_ai bessel_j0 bessel_y1 entr erfcx i0e i1 log_ndtr ndtr ndtri
        modified_bessel_k0 spherical_bessel_j0"""),
    *each("F.{}(x)", """elu gelu glu hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish silu
        softplus softshrink softsign tanhshrink"""),
    *each("{}(x, y)", """atan2 copysign fmax heaviside hypot igamma ldexp logaddexp nextafter xlogy
        special.xlog1py special.chebyshev_polynomial_t special.legendre_polynomial_p"""),
    *listed("""addcdiv(x, y, x); lerp(x, y, x); mvlgamma(x, 1); prelu(x, w); threshold(x, 1, 1)
        polygamma(2, x); addr(x, w, w); polar(x, y)"""),
]
ARITHMETIC = [
    *each("{}(x)", "abs isfinite isnan logical_not neg relu sign square bitwise_not"),
    *each("{}(x, y)", """allclose div equal float_power floor_divide fmod isclose logical_xor
        maximum mul pow remainder bitwise_and bitwise_left_shift gcd lcm"""),
    *listed("addcmul(x, y, x); clamp(x, 0, 1); x.double(); x * 0.5; x.t() > y; x + w"),
    *each("{}(x)", "ones_like zeros_like rand_like randn_like"),
]
ANY_SHAPE = [
    *listed("exp(x); x + y; x > y; where(m, x, y); masked_fill(x, m, 1); x.clone().add_(y)"),
    *each("{}(x)", """all any amax aminmax argmax argmin count_nonzero max mean median nanmean
        nanmedian nansum norm prod std sum var_mean unique unique_consecutive nonzero histc"""),
    *each("{}(x, -1)", """all amin argmax count_nonzero cummax cumprod cumsum logcumsumexp logsumexp
        max median mode nansum softmax log_softmax sort sum var roll"""),
    *listed("""argsort(x); kthvalue(x, 2); topk(x, 10); topk(x, x.shape[-1] // 2); diff(x)
        quantile(x, 0.3, -1); unique(x, return_inverse=True, return_counts=True); isin(x, w[:100])
        unique_consecutive(x, return_inverse=True, return_counts=True); bincount(x)
        bucketize(x, w[:100].sort()[0]); trapezoid(x); cumulative_trapezoid(x); gradient(x)
        dist(x, y); dot(x, y); linalg.vector_norm(x, 3, -1); hash_tensor(x)
        gather(x, -1, i); scatter(x, -1, i, y); scatter_add(x, -1, i, y); take(x, i)
        scatter_reduce(x, -1, i, y, 'amax'); scatter_reduce(x, -1, i, y, 'mean')
        take_along_dim(x, i, -1); index_select(x, -1, k); index_add(x, -1, k, y)
        index_copy(x, -1, k, y); index_fill(x, -1, k, 1); index_reduce(x, -1, k, y, 'prod')
        x[k]; x[m]; masked_scatter(x, m, y); x.index_put((k,), y, accumulate=True); x.put(i, y)
        cat([x, y], -1); stack([x, y], -1); flip(x, [-1]); x.repeat_interleave(2, -1); tile(x, [2])
        x.flatten().clone(); F.pad(x, (1, 1))"""),
]
MATRIX = [
    *each("{}(x, 0)", """any argmax count_nonzero cummax cumsum logsumexp max median mode nanmedian
        prod softmax sort sum var"""),
    *each("{}(x)", "tril rot90 trace diag"),
    *listed("""x[i, j]; x.index_put((i, j), y); x.index_put((i, j), y, accumulate=True)
        index_add(x, 0, k, y); gather(x, 0, i); topk(x, 10, 0); unique(x, dim=0); mv(x, w)
        slice_scatter(x, y); diagonal_scatter(x, w); searchsorted(x, y); F.embedding(k, x)
        kron(x[:32, :32], y[:32, :32]); einsum('ij,ij->i', x, y); F.one_hot(k, len(k))"""),
]
ARRANGING = listed("""
    argwhere(m); nonzero_static(x, size=x.numel()); masked_select(x, m); block_diag(x, y)
    cartesian_prod(w, w); combinations(w); column_stack([x, y]); dstack([x, y]); diag_embed(w)
    diagflat(w); msort(x); cummin(x, 0); triu(x, 1); roll(x, 7); flip(x, [0, 1]); outer(w, w)
    select_scatter(x, w, 0, 1); as_strided_scatter(x, w, w.shape, [2]); unfold_copy(x, 0, 2, 2)
    t_copy(x); unbind_copy(x); split_copy(x, 100, 1); expand_copy(w, x.shape); x.repeat(2, 1)
    repeat_interleave(w, k); unravel_index(i, x.shape); x.sum_to_size(w.shape); vander(w)
    linalg.vander(w); x.clone().fill_diagonal_(1); x[:, k]; x[m[0]]; x.index_put((m,), w[0])
    x.clone().copy_(y.t()); x.to_sparse(); isin(x, y); unique_consecutive(x, dim=0)""")
CREATION = [
    *listed("""arange(x.numel(), dtype=x.dtype); linspace(0, 1, x.numel(), dtype=x.dtype)
        logspace(0, 1, x.numel(), dtype=x.dtype); full_like(x, 1); randperm(x.numel())
        tril_indices(*x.shape); triu_indices(*x.shape); tensor(x); fft.fftfreq(x.numel())
        binomial(x * 50, y); empty_like(x).cauchy_(); empty_like(x).geometric_(0.5); eye(len(x))
        empty_like(x).log_normal_(); empty_like(x).random_(5); alpha_dropout(x, 0.5, True)"""),
    *each("{}_window(x.numel(), dtype=x.dtype)", "bartlett blackman hamming hann kaiser"),
    *each("signal.windows.{}(x.numel(), dtype=x.dtype)", """bartlett blackman cosine exponential
        gaussian hamming hann kaiser nuttall"""),
]
STATISTICS = listed("""
    corrcoef(x); histogram(x, 100); histogramdd(x.view(-1, 2), [10, 10]); nanquantile(x, 0.3, -1)
    quantile(x, 0.3); std_mean(x, 0); renorm(x, 2, 0, 1); pdist(x[:, :50]); cdist(x, y)
    segment_reduce(x, 'sum', lengths=ones_like(k)); linalg.vecdot(x, y); norm(x, 1, 0)
    linalg.matrix_norm(x); linalg.matrix_norm(x, 1); linalg.vector_norm(x, float('inf'))
    linalg.vector_norm(x, 0); logaddexp2(x, y); special.zeta(x + 1, y); complex(x, y)
    linalg.cross(x.view(-1, 4)[:, :3], y.view(-1, 4)[:, :3]); vdot(x.view(-1), y.view(-1))
    trapezoid(x, y); gradient(x, spacing=[w], dim=[0]); diff(x, 3); conj_physical(x)""")
GRADIENTS = [f"grad(lambda x: {call}, x)" for call in [
    *each("{}(x)", "exp tanh erf lgamma sinc abs sum prod std norm median max tril trace"),
    *each("{}(x, y)", "mul div pow atan2 hypot maximum logaddexp xlogy remainder mm dist"),
    *each("{}(x, -1)", "cumprod logcumsumexp prod nansum roll"),
    *each("{}(x, -1)[0]", "cummax sort max median mode"),
    *listed("""gather(x, -1, i); scatter(x, -1, i, x); scatter_reduce(x, -1, i, x, 'amax'); x[k]
        x[i, j]; x[m]; take(x, i); index_select(x, -1, k); index_add(x, 0, k, x); topk(x, 10)[0]
        masked_scatter(x, m, x); cat([x, x]); x.repeat(2, 1); x.unfold(0, 2, 2); x[1:, ::2]
        clamp(x, 0.2, 0.8); where(m, x, y); lerp(x, y, x); diff(x); quantile(x, 0.3, -1)
        renorm(x, 2, 0, 1); cdist(x[:, :50], y[:, :50], p=1); fft.rfft(x); fft.fft2(x)"""),
]]
RANDOM = listed("""bernoulli(x); bernoulli(x, 0.5); normal(x, y); poisson(x); randint_like(x, 5)
    multinomial(x, 5); multinomial(x, 5, True); F.dropout(x); empty_like(x).exponential_()""")
COMPOSITES = with_gradients([
    *each("F.{}(x, y)", """mse_loss l1_loss smooth_l1_loss binary_cross_entropy kl_div
        binary_cross_entropy_with_logits hinge_embedding_loss soft_margin_loss poisson_nll_loss
        pairwise_distance cross_entropy"""),
    *listed("""F.cosine_similarity(x, y, -1); F.margin_ranking_loss(x, y, x); F.normalize(x, dim=-1)
        F.triplet_margin_loss(x, y, x); F.layer_norm(x, w.shape, w, w); F.rms_norm(x, w.shape, w)
        F.cross_entropy(x, k); F.batch_norm(x, None, None, w, w, True); F.group_norm(x, 10)
        F.nll_loss(x, k); F.multi_margin_loss(x, k); F.multilabel_soft_margin_loss(x, y)
        F.gaussian_nll_loss(x, y, y); F.cosine_embedding_loss(x, y, ones_like(k))"""),
]) + each("grad(lambda x: {}(x, -1), x)", "logsumexp softmax log_softmax cumsum amax var")
IMAGES = with_gradients(listed("""
    F.batch_norm(im, None, None, c, c, True); F.batch_norm(im, c, c); F.group_norm(im, 2, c, c)
    F.instance_norm(im); F.max_pool2d(im, 2); F.avg_pool2d(im, 2); F.adaptive_avg_pool2d(im, 2)
    F.adaptive_max_pool2d(im, 2); F.interpolate(im, scale_factor=0.5, mode='bilinear')
    F.interpolate(im, scale_factor=2); F.pad(im, (1, 1, 1, 1), 'reflect')
    F.pixel_unshuffle(im, 2); F.unfold(im, 2, stride=2)"""), "im")
LAYERS = with_gradients(listed("""
    conv2d(im, im[:, :, :3, :3], padding=1); conv1d(im.flatten(2), im[:, :, 0, :2])
    conv3d(im[None], im[None, :, :2, :2, :2]); conv_transpose2d(im, im[0, :, None, :3, :3])
    F.max_pool1d(im.flatten(2), 2); F.avg_pool1d(im.flatten(2), 2); F.max_pool3d(im, 2)
    F.avg_pool3d(im, 2); F.adaptive_avg_pool3d(im, 2); F.lp_pool2d(im, 2, 2); channel_shuffle(im, 2)
    F.local_response_norm(im, 3); F.dropout2d(im); F.softmin(im, 1); F.gumbel_softmax(im)
    F.grid_sample(im, im[:, :2].permute(0, 2, 3, 1)); F.scaled_dot_product_attention(im, im, im)
    F.huber_loss(im, im * 2); F.linear(im, im[0, 0]); F.pixel_shuffle(im[:, :8], 2)
    F.fold(im.view(1, 100, -1), len(im[0, 0]) + 1, 2)
    F.max_unpool2d(*F.max_pool2d(im, 2, return_indices=True), 2)
    F.fractional_max_pool2d(im, 1, output_ratio=0.5)"""), "im")
PRODUCTS = listed("""mm(x, y); addmm(x, y, x); cdist(x[:, :50], y[:, :50], p=1); cov(x)
    F.embedding_bag(i[:, :20], x); addmv(w, x, w); inner(x, y); tensordot(x, y, 1)
    bmm(x.view(-1, 10, 10), y.view(-1, 10, 10)); matmul(im, im)
    addbmm(w[0], im.flatten(0, 1), im.flatten(0, 1)); baddbmm(w[0], *[im.flatten(0, 1)] * 2)
    linalg.multi_dot([x, y, x]); matrix_power(x, 3)""")
LINEAR_ALGEBRA = [
    *(call for matrices in "sb" for call in each(f"linalg.{{}}({matrices})", """cholesky cond det
        eig eigvals eigh eigvalsh inv ldl_factor lu lu_factor matrix_exp matrix_rank pinv qr slogdet
        svd svdvals""")),
    *each("linalg.{}(t)", "lu pinv qr svdvals"),
    *listed("""linalg.svd(t, False); linalg.lstsq(t, t[:, :1]); linalg.lstsq(b, b); geqrf(x)
        linalg.lstsq(t, t[:, :1], driver='gelsd'); linalg.lstsq(b, b, driver='gelsd')
        linalg.lstsq(x, y, driver='gelsd'); linalg.lstsq(x[k], y); linalg.solve(b, b)
        cholesky_solve(y, s); orgqr(x, w); ormqr(x, w, y); linalg.matrix_norm(x, 'nuc')
        linalg.pinv(s, hermitian=True); svd_lowrank(x); pca_lowrank(x); logdet(s); lobpcg(s, 2)
        linalg.lu_solve(*linalg.lu_factor(s), y); linalg.ldl_solve(*linalg.ldl_factor(s), y)
        lu_unpack(*linalg.lu_factor(s)); triangular_solve(y, s); linalg.tensorsolve(s, w)
        linalg.tensorinv(s, 1); linalg.matrix_power(s, -2); linalg.matrix_norm(x, 2)"""),
    *each("grad(lambda s: linalg.{}(s), s)", "cholesky det eigvalsh inv pinv svdvals"),
    *each("grad(lambda s: linalg.{}(s)[1], s)", "lu qr slogdet svd"),
    *listed("grad(linalg.solve, s, y); grad(lambda s: linalg.eigh(s)[1].abs(), s)"),
    "grad(lambda s: matrix_exp(s / len(s)), s)",
    "grad(lambda s: mm(*linalg.svd(s)[::2]), s)",
    *listed("""linalg.solve(s, y); linalg.solve_triangular(s, y, upper=True); linalg.lstsq(s, y)
        linalg.lstsq(x, y[:, :512], driver='gelsd'); cholesky_inverse(s)"""),
]
FOURIER = [
    *each("fft.{}(x)", "fft ifft rfft irfft hfft ihfft fftn rfftn irfftn hfftn ihfftn fftshift"),
    "stft(x, 16, window=w[:16], return_complex=True)",
    "istft(x.reshape(20, -1), 20, window=ones(20), return_complex=True)",
]
MASKS = [
    *each("{}(x)", "all any sum count_nonzero nonzero unique logical_not"),
    *each("{}(x, -1)", "any sum cumsum max sort"),
    "x & y",
]
# fmt: on

TABLE = [
    (FLOATS, SQUARE, POINTWISE + PRODUCTS),
    (NUMBERS, SQUARE, ARITHMETIC),
    (NUMBERS, LAYOUTS, ANY_SHAPE),
    (NUMBERS, MATRICES, MATRIX),
    (FLOATS, LAYOUTS, RANDOM + COMPOSITES + IMAGES),
    (NUMBERS, MATRICES, ARRANGING),
    ([*FLOATS, "int32"], SQUARE, CREATION),
    (FLOATS, LAYOUTS, STATISTICS + GRADIENTS),
    (["float32", "int64"], ["tall"], ANY_SHAPE + MATRIX),
    (FLOATS, SQUARE, LAYERS),
    (PRECISE, SQUARE, LINEAR_ALGEBRA),
    (PRECISE, LAYOUTS, FOURIER),
    (["bool"], ["transposed", "line"], MASKS),
    (OTHERS, SQUARE, ARITHMETIC + ANY_SHAPE + MATRIX + ARRANGING),
    (["float64", "complex64"], SQUARE, POINTWISE + PRODUCTS + STATISTICS + GRADIENTS),
]


def cases() -> Iterator[Case]:
    for dtypes, layouts, calls in TABLE:
        yield from (Case(d, layout, call) for call in calls for d in dtypes for layout in layouts)
