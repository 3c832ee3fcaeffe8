# How variables, one in each row, vary together.

- op: cov(Tensor input, *, int correction=1, Tensor? fweights=None, Tensor? aweights=None) -> Tensor
  doc: |
    The covariance matrix of variables in rows and observations in columns. `fweights` counts how
    often each observation occurred, and `aweights` gives its importance.

    >>> tcore.cov(tcore.tensor([[0, 1, 2], [4, 2, 0]]))
    tensor([[ 1., -2.],
            [-2.,  4.]])
  variants: [function, method]
  autocast: {cpu: inner, cuda: inner}
  composite: covariance.cov
  widen: true

- op: corrcoef(Tensor input) -> Tensor
  doc: |
    Pearson's correlation between each pair of rows.

    >>> tcore.corrcoef(tcore.tensor([[0, 1, 2], [4, 2, 0]]))
    tensor([[ 1., -1.],
            [-1.,  1.]])
  variants: [function, method]
  autocast: {cpu: inner, cuda: inner}
  composite: covariance.corrcoef
  widen: true
