# The short-time Fourier transform and its windows.

- op: stft.center(Tensor input, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, str pad_mode="reflect", bool normalized=False, bool? onesided=None, bool? return_complex=None, bool? align_to_window=None) -> Tensor
  doc: |
    The transforms of windowed frames of `n_fft` samples, `hop_length` apart, with the shape
    `([batch,] frequency, frame)`. With `center`, the signal is padded so that frame `t` is centred
    on sample `t * hop_length`. A real signal needs `return_complex`.

    >>> window = tcore.hann_window(16)
    >>> tuple(tcore.stft(tcore.ones(64), 16, window=window, return_complex=True).shape)
    (9, 17)
  variants: [function, method]
  autocast: {cpu: float32}
  composite: short_time.stft

- op: istft(Tensor input, int n_fft, int? hop_length=None, int? win_length=None, Tensor? window=None, bool center=True, bool normalized=False, bool? onesided=None, int? length=None, bool return_complex=False) -> Tensor
  doc: |
    The signal whose `stft` is nearest to `input`, by weighted overlap-add. The windows must cover
    every sample. `length` cuts or zero-pads the result.

    >>> window = tcore.hann_window(4)
    >>> spectra = tcore.stft(tcore.arange(1.0, 5.0), 4, window=window, return_complex=True)
    >>> tcore.istft(spectra, 4, window=window).round()
    tensor([1., 2., 3., 4.])
  variants: [function, method]
  composite: short_time.istft

- op: hann_window(int window_length, bool periodic=True, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    One period of a raised cosine. A `periodic` window, as `stft` wants, is the symmetric one of one
    more point without its last.

    >>> tcore.hann_window(5, periodic=False)
    tensor([0.0000, 0.5000, 1.0000, 0.5000, 0.0000])
  variants: [function]
  factory: true
  composite: windows.hann_window

- op: hamming_window(int window_length, bool periodic=True, float alpha=0.54, float beta=0.46, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `alpha - beta * cos(phase)` over one period. See `hann_window` for `periodic`.

    >>> tcore.hamming_window(5, periodic=False)
    tensor([0.0800, 0.5400, 1.0000, 0.5400, 0.0800])
  variants: [function]
  factory: true
  composite: windows.hamming_window

- op: bartlett_window(int window_length, bool periodic=True, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    A triangle that rises from 0 to 1 and falls again. See `hann_window` for `periodic`.

    >>> tcore.bartlett_window(5, periodic=False)
    tensor([0.0000, 0.5000, 1.0000, 0.5000, 0.0000])
  variants: [function]
  factory: true
  composite: windows.bartlett_window

- op: blackman_window(int window_length, bool periodic=True, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `0.42 - 0.5 * cos(phase) + 0.08 * cos(2 * phase)` over one period. See `hann_window` for
    `periodic`.

    >>> tcore.blackman_window(4)[1:]
    tensor([0.3400, 1.0000, 0.3400])
  variants: [function]
  factory: true
  composite: windows.blackman_window

- op: kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    `i0(beta * sqrt(1 - x * x)) / i0(beta)` for `x` from -1 to 1. See `hann_window` for `periodic`.

    >>> tcore.kaiser_window(3, False, 1.0)
    tensor([0.7898, 1.0000, 0.7898])
  variants: [function]
  factory: true
  composite: windows.kaiser_window
