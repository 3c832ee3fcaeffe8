"""The part of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {"torch.hub": "thub.torch_hub"}
