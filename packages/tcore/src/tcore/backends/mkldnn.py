"""oneDNN, which tcore does not use: it has its own convolutions."""


def is_available() -> bool:
    """Always false."""
    return False
