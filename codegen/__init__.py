"""The generator: everything that follows from the op schema in `ops/`."""
