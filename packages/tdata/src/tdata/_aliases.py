"""The parts of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {
    "torch.multiprocessing": "tdata.multiprocessing",
    "torch.utils.data": "tdata",
}
