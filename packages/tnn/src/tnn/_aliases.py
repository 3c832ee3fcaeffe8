"""The parts of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {
    "torch.nn": "tnn",
    "torch.optim": "tnn.optim",
    "torch.distributions": "tnn.distributions",
    "torch.func.functional_call": "tnn.utils.stateless:functional_call",
    "torch.func.replace_all_batch_norm_modules_": (
        "tnn.utils.stateless:replace_all_batch_norm_modules_"
    ),
    "torch.func.stack_module_state": "tnn.utils.stateless:stack_module_state",
}
