# Inference in float32 on weights that were laid out beforehand, for `tnn.jit.freeze`. CPU only.
# cpu/packed.h has the layouts. Each op returns activation(product + bias + residual), in which the
# residual broadcasts. `activation` is "none", "clamp" (to `low` and `high`), "leaky_relu" (with the
# slope `low`), "gelu", "gelu_tanh", "silu", "hardswish", "hardsigmoid", "sigmoid" or "tanh".

- op: _packed_linear(Tensor input, Tensor weight, Tensor bias, Tensor? residual=None, str activation="none", float low=0, float high=0) -> Tensor
  kernel: packed_linear
  composite: packed.linear
  autocast: {cpu: float32}

# The input may have no batch dimension. The result has its channels last in memory, at any rank.
# `weight_size` is the shape before packing, and `transformed` asks for Winograd's method. Weights
# must be finite.
- op: _packed_convolution(Tensor input, Tensor weight, Tensor? transformed, Tensor bias, int[] weight_size, int[] stride, int[] padding, int[] dilation, int groups, Tensor? residual=None, str activation="none", float low=0, float high=0) -> Tensor
  kernel: packed_convolution
  composite: packed.convolution
  autocast: {cpu: float32}
