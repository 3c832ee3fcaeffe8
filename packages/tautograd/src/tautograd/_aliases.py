"""The names of PyTorch that this package answers under `tcore.compat`."""

ALIASES = {
    "torch.autograd": "tautograd",
    "torch.func": "tautograd.func",
    "torch.vmap": "tautograd.func:vmap",
}
