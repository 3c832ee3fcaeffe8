"""The modules of `torch.cuda` that this package plays under `tcore.compat`."""

ALIASES = {
    f"torch.cuda.{name}": f"tcuda.{name}"
    for name in ("graphs", "memory", "nvtx", "random", "streams")
}
