"""The exception that `tcore.linalg` exports beside its generated functions."""


class LinAlgError(RuntimeError):
    """A matrix is singular or not positive definite, or an iteration did not converge.

    >>> try:
    ...     tcore.linalg.inv(tcore.zeros(2, 2))
    ... except tcore.linalg.LinAlgError as error:
    ...     print(error)
    linalg_inv: the matrix is singular: pivot 1 is zero
    """

    __module__ = "tcore.linalg"
