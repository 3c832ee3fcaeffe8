"""Intel's MKL, which tcore does not use: it has its own matrix product."""


def is_available() -> bool:
    """Always false."""
    return False
