# Moving the pixels of images into channels, and back.

- op: im2col(Tensor input, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  kernel: im2col
  vjp:
    input: col2im(grad, [input.shape[-2], input.shape[-1]], kernel_size, dilation, padding, stride)

- op: col2im(Tensor input, int[2] output_size, int[2] kernel_size, int[2] dilation, int[2] padding, int[2] stride) -> Tensor
  kernel: col2im
  vjp:
    input: im2col(grad, kernel_size, dilation, padding, stride)

- op: pixel_shuffle(Tensor input, int upscale_factor) -> Tensor
  doc: |
    Turns each r * r channels into one that is r times as high and as wide.

    >>> tcore.pixel_shuffle(tcore.arange(4).view(4, 1, 1), 2).tolist()
    [[[0, 1], [2, 3]]]
  variants: [function]
  composite: shuffles.pixel_shuffle

- op: pixel_unshuffle(Tensor input, int downscale_factor) -> Tensor
  doc: |
    The inverse of `pixel_shuffle`: each square of r by r pixels becomes r * r channels.

    >>> tcore.pixel_unshuffle(tcore.ones(3, 8, 8), 2).shape
    tcore.Size([12, 4, 4])
  variants: [function]
  composite: shuffles.pixel_unshuffle

- op: channel_shuffle(Tensor input, int groups) -> Tensor
  doc: |
    Cuts the channels into `groups` runs, and takes one channel from each run in turn.

    >>> tcore.channel_shuffle(tcore.arange(6).view(1, 6, 1), 2).flatten()
    tensor([0, 3, 1, 4, 2, 5])
  variants: [function]
  aliases: [native_channel_shuffle]
  composite: shuffles.channel_shuffle
