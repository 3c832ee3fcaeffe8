"""The parts of PyTorch that this package plays under `tcore.compat`."""

ALIASES = {
    "torch.nn": "tnn",
    "torch.jit": "tnn.jit",
    **dict.fromkeys(
        [f"torch.jit._{name}" for name in ("drop", "overload", "overload_method")],
        "tnn.jit:unused",
    ),
    "torch.jit._script_if_tracing": "tnn.jit:script_if_tracing",
    "torch.jit._unwrap_optional": "tnn.jit._script:unchanged",
    "torch.onnx": "tnn.onnx",
    "torch.export.Dim": "tnn.onnx:Dim",
    "torch.optim": "tnn.optim",
    "torch._dynamo.OptimizedModule": "tnn.compiler:OptimizedModule",
    "torch._dynamo.disable": "tnn.compiler:disable",
    "torch._dynamo.eval_frame.OptimizedModule": "tnn.compiler:OptimizedModule",
    "torch.utils.flop_counter": "tnn.flop_counter",
    "torch.utils.tensorboard": "tnn.tensorboard",
    "torch.GradScaler": "tnn.optim:GradScaler",
    "torch.amp.GradScaler": "tnn.optim:GradScaler",
    "torch.amp.grad_scaler": "tnn.optim.grad_scaler",
    "torch.compile": "tnn.compiler:compile",
    "torch.compiler": "tnn.compiler",
    "torch.cpu.amp.GradScaler": "tnn.optim.grad_scaler:CpuGradScaler",
    "torch.cuda.amp.GradScaler": "tnn.optim.grad_scaler:CudaGradScaler",
    "torch.cuda.amp.autocast_mode": "tcore.cuda.amp",
    "torch.cuda.amp.grad_scaler": "tnn.optim.grad_scaler",
    "torch.cuda.amp.grad_scaler.GradScaler": "tnn.optim.grad_scaler:CudaGradScaler",
    "torch.distributions": "tnn.distributions",
    "torch.func.functional_call": "tnn.utils.stateless:functional_call",
    "torch.func.replace_all_batch_norm_modules_": (
        "tnn.utils.stateless:replace_all_batch_norm_modules_"
    ),
    "torch.func.stack_module_state": "tnn.utils.stateless:stack_module_state",
}
