"""What PyTorch's names mean in tcore: the table behind its ``tcore.aliases`` entry point."""

ALIASES = {
    "torch": "tcore",
    "torch.__version__": "tcore.compat.release:VERSION",
    "torch._C._LinAlgError": "tcore.linalg:LinAlgError",
    "torch._C._TensorMeta": "tcore._tensor:TensorMeta",
    "torch._C._disabled_torch_function_impl": "tcore._override_dispatch:disabled_override",
    "torch._C._nn._parse_to": "tcore:parse_to",
    "torch.ops": "tcore.compat.op_libraries",
    "torch.ops.aten": "tcore.ops",
    "torch.utils._python_dispatch": "tcore.modes",
    "torch.utils.dlpack": "tcore.dlpack",
    "torch.utils.hooks": "tcore.hooks",
    "torch.utils.swap_tensors": "tcore:swap_tensors",
    "torch.version.__version__": "tcore.compat.release:VERSION",
    # An installed package brings its own table. These let the error name one that is missing.
    "torch.autograd": "tautograd",
    "torch.func": "tautograd.func",
    "torch.multiprocessing": "tdata.multiprocessing",
    "torch.nn": "tnn",
    "torch.optim": "tnn.optim",
    "torch.utils.checkpoint": "tautograd.checkpoint",
    "torch.utils.data": "tdata",
}
