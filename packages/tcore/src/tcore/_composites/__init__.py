"""The bodies of the composite ops that are longer than one expression."""
