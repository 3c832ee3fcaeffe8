"""Apple's GPUs, which tcore does not support."""


def is_available() -> bool:
    """Always false."""
    return False


def is_built() -> bool:
    """Always false."""
    return False
