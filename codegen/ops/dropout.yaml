# Dropout of elements or of whole channels.

- op: dropout(Tensor input, float p, bool train) -> Tensor
  doc: |
    If `train`, zeroes each element with probability `p` and divides the others by 1 - `p`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.dropout(tcore.ones(4), 0.5, True)
    tensor([0., 0., 2., 0.])
  variants: [function]
  composite: dropout.dropout

- op: dropout_(Tensor(a!) input, float p, bool train) -> Tensor(a!)
  variants: [function]
  composite: dropout.dropout_

- op: feature_dropout(Tensor input, float p, bool train) -> Tensor
  doc: |
    `dropout` of whole channels: one draw serves each position in the first two dimensions.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.feature_dropout(tcore.ones(1, 3, 2), 0.5, True).tolist()
    [[[0.0, 0.0], [0.0, 0.0], [2.0, 2.0]]]
  variants: [function]
  composite: dropout.feature_dropout

- op: feature_dropout_(Tensor(a!) input, float p, bool train) -> Tensor(a!)
  variants: [function]
  composite: dropout.feature_dropout_

- op: alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: |
    Dropout to the floor of `selu`, followed by the affine map that restores a mean of 0 and a
    variance of 1.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.alpha_dropout(tcore.ones(4), 0.3, True)
    tensor([-1.0595, -1.0595,  1.3150, -1.0595])
  variants: [function]
  composite: dropout.alpha_dropout

- op: alpha_dropout_(Tensor(a!) input, float p, bool train) -> Tensor(a!)
  variants: [function]
  composite: dropout.alpha_dropout_

- op: feature_alpha_dropout(Tensor input, float p, bool train) -> Tensor
  doc: |
    `alpha_dropout` of whole channels.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.feature_alpha_dropout(tcore.ones(1, 1, 2), 0.3, True)
    tensor([[[-1.0595, -1.0595]]])
  variants: [function]
  composite: dropout.feature_alpha_dropout

- op: feature_alpha_dropout_(Tensor(a!) input, float p, bool train) -> Tensor(a!)
  variants: [function]
  composite: dropout.feature_alpha_dropout_

- op: native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
  doc: |
    `dropout`, with the mask of the elements that were kept. `train=None` is true.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.native_dropout(tcore.ones(3), 0.5, True)
    (tensor([0., 0., 2.]), tensor([False, False,  True]))
  variants: [function]
  composite: dropout.native_dropout

- op: native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor
  composite: grad_output * mask * scale
