"""The names of PyTorch that this package answers under `tcore.compat`."""

ALIASES = {
    "torch.autograd": "tautograd",
    "torch.func": "tautograd.func",
    "torch.vmap": "tautograd.func:vmap",
    "torch.is_anomaly_check_nan_enabled": "tautograd.anomaly_mode:is_anomaly_check_nan_enabled",
    "torch.is_anomaly_enabled": "tautograd.anomaly_mode:is_anomaly_enabled",
    "torch.set_anomaly_enabled": "tautograd.anomaly_mode:set_anomaly_enabled",
    "torch.utils.checkpoint": "tautograd.checkpoint",
}
