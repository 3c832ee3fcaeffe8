"""The parts of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {
    "torch.nn": "tnn",
    "torch.optim": "tnn.optim",
    "torch.distributions": "tnn.distributions",
}
