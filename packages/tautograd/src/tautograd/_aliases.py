"""The names of PyTorch that this package answers under `tcore.compat`."""

ALIASES = {"torch.autograd": "tautograd"}
