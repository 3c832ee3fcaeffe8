# Discrete Fourier transforms. A `normalization` of 0, 1 or 2 divides by 1, sqrt(n) or n.

- op: _fft_c2c(Tensor input, int[] dim, int normalization, bool forward) -> Tensor
  python: {shape: fourier.c2c_shape, kernel: fourier.c2c}
  vjp:
    input: _fft_c2c(grad, dim, normalization, not forward)

- op: _fft_r2c(Tensor input, int[] dim, int normalization, bool onesided) -> Tensor
  python: {shape: fourier.r2c_shape, kernel: fourier.r2c}
  vjp:
    input: _fft_r2c_backward(grad, input.shape, dim, normalization, onesided)

- op: _fft_r2c_backward(Tensor grad, int[] input_sizes, int[] dim, int normalization, bool onesided) -> Tensor
  composite: fourier.r2c_backward

- op: _fft_c2r(Tensor input, int[] dim, int normalization, int last_dim_size) -> Tensor
  python: {shape: fourier.c2r_shape, kernel: fourier.c2r}
  vjp:
    input: _fft_c2r_backward(grad, dim, normalization)

- op: _fft_c2r_backward(Tensor grad, int[] dim, int normalization) -> Tensor
  composite: fourier.c2r_backward

- op: fft_fft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The discrete Fourier transform along `dim`, of the input cut or zero-padded to `n` points.
    `norm` names the direction that divides by `n`: `"backward"` (the default) or `"forward"`; with
    `"ortho"` both divide by its root.

    >>> tcore.fft.fft(tcore.tensor([4.0, 2.0]))
    tensor([6.+0.j, 2.+0.j])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.fft

- op: fft_fft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `fftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.fft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 4)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.fftn

- op: fft_fftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `fft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all.

    >>> tuple(tcore.fft.fftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 6)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.fftn

- op: fft_ifft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The inverse of `fft`.

    >>> tcore.fft.ifft(tcore.tensor([4.0, 2.0])).real
    tensor([3., 1.])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.ifft

- op: fft_ifft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `ifftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.ifft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 4)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.ifftn

- op: fft_ifftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `ifft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all.

    >>> tuple(tcore.fft.ifftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 6)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.ifftn

- op: fft_rfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The `n // 2 + 1` non-negative frequencies of the `fft` of a real signal; the rest are their
    conjugates.

    >>> tcore.fft.rfft(tcore.tensor([4.0, 2.0]))
    tensor([6.+0.j, 2.+0.j])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.rfft

- op: fft_rfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `rfftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.rfft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 3)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.rfftn

- op: fft_rfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `rfft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all. Only the last of them is halved.

    >>> tuple(tcore.fft.rfftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 4)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.rfftn

- op: fft_irfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The inverse of `rfft`: a real signal of `n` points. The default `n` is even, so pass it to
    recover an odd length.

    >>> tcore.fft.irfft(tcore.tensor([4.0, 2.0]))
    tensor([3., 1.])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.irfft

- op: fft_irfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `irfftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.irfft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 6)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.irfftn

- op: fft_irfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `irfft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all. Only the last of them is halved.

    >>> tuple(tcore.fft.irfftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 6)
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.irfftn

- op: fft_hfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The real `fft`, of `n` points, of a Hermitian signal of which only the first half is given.

    >>> tcore.fft.hfft(tcore.tensor([4.0, 2.0]))
    tensor([6., 2.])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.hfft

- op: fft_hfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `hfftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.hfft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 6)
  namespace: fft
  variants: [function, out]
  composite: fourier.hfftn

- op: fft_hfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `hfft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all. Only the last of them is halved.

    >>> tuple(tcore.fft.hfftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 6)
  namespace: fft
  variants: [function, out]
  composite: fourier.hfftn

- op: fft_ihfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
  doc: |
    The inverse of `hfft`: the first half of the `ifft` of a real signal.

    >>> tcore.fft.ihfft(tcore.tensor([4.0, 2.0]))
    tensor([3.-0.j, 1.-0.j])
  namespace: fft
  variants: [function, out]
  autocast: {cpu: float32}
  composite: fourier.ihfft

- op: fft_ihfft2(Tensor input, int[1]? s=None, int[1]? dim=[-2, -1], str? norm=None) -> Tensor
  doc: |
    `ihfftn`, by default over the last two dimensions.

    >>> tuple(tcore.fft.ihfft2(tcore.ones(5, 4, 4)).shape)
    (5, 4, 3)
  namespace: fft
  variants: [function, out]
  composite: fourier.ihfftn

- op: fft_ihfftn(Tensor input, int[1]? s=None, int[1]? dim=None, str? norm=None) -> Tensor
  doc: |
    `ihfft` over the dimensions `dim`, with the lengths `s`; by default over the last `len(s)`
    dimensions, or all. Only the last of them is halved.

    >>> tuple(tcore.fft.ihfftn(tcore.ones(3, 4), s=(2, 6)).shape)
    (2, 4)
  namespace: fft
  variants: [function, out]
  composite: fourier.ihfftn

- op: fft_fftfreq(int n, float d=1.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The frequency of each result of an `fft` of `n` samples that are `d` apart.

    >>> tcore.fft.fftfreq(4)
    tensor([ 0.0000,  0.2500, -0.5000, -0.2500])
  namespace: fft
  variants: [function, out]
  factory: true
  composite: fourier.fftfreq

- op: fft_rfftfreq(int n, float d=1.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The frequency of each result of an `rfft` of `n` samples that are `d` apart.

    >>> tcore.fft.rfftfreq(4)
    tensor([0.0000, 0.2500, 0.5000])
  namespace: fft
  variants: [function, out]
  factory: true
  composite: fourier.rfftfreq

- op: fft_fftshift(Tensor input, int[1]? dim=None) -> Tensor
  doc: |
    Move the zero frequency to the middle of each dimension in `dim`, by default of all.

    >>> tcore.fft.fftshift(tcore.tensor([0, 1, 2, -2, -1]))
    tensor([-2, -1,  0,  1,  2])
  namespace: fft
  variants: [function]
  composite: fourier.fftshift

- op: fft_ifftshift(Tensor input, int[1]? dim=None) -> Tensor
  doc: |
    The inverse of `fftshift`.

    >>> tcore.fft.ifftshift(tcore.tensor([-2, -1, 0, 1, 2]))
    tensor([ 0,  1,  2, -2, -1])
  namespace: fft
  variants: [function]
  composite: fourier.ifftshift
