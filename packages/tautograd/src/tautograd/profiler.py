"""The older home of `tcore.profiler`'s names."""

from tcore.profiler import record_function

__all__ = ["record_function"]
