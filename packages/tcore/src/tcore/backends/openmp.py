"""OpenMP, which tcore does not use: it has its own thread pool."""


def is_available() -> bool:
    """Always false."""
    return False
