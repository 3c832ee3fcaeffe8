"""Which libraries and instruction sets the kernels use, and the flags that steer them."""

from tcore.backends import cpu, cuda, cudnn, mkl, mkldnn, mps, openmp

__all__ = ["cpu", "cuda", "cudnn", "mkl", "mkldnn", "mps", "openmp"]
