"""The parts of PyTorch that this package plays under `tcore.compat`."""

_OPTIMIZER_HELPERS = {
    "_default_to_fused_or_foreach": "default_to_fused_or_foreach",
    "_get_capturable_supported_devices": "capturable_devices",
    "_use_grad_for_differentiable": "use_grad_for_differentiable",
}

ALIASES = {
    **{
        f"torch.optim.optimizer.{name}": f"tnn.optim._for_subclasses:{ours}"
        for name, ours in _OPTIMIZER_HELPERS.items()
    },
    "torch.distributed.nn": "tnn.parallel.functional",
    "torch.distributed.nn.functional": "tnn.parallel.functional",
    "torch.distributed.utils._sync_module_states": "tnn.parallel._replicas:sync_module_states",
    "torch._C._distributed_c10d.Reducer": "tnn.parallel._reducer:Reducer",
    "torch.nn": "tnn",
    "torch.jit": "tnn.jit",
    **{f"torch.{name}": f"tnn.jit:{name}" for name in ("ScriptFunction", "ScriptModule")},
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
    "torch.distributed.algorithms.ddp_comm_hooks.default_hooks": "tnn.parallel.comm_hooks",
    "torch.distributed.algorithms.join": "tnn.parallel.join",
    "torch.distributed.GradBucket": "tnn.parallel:GradBucket",
    "torch.distributed.optim.ZeroRedundancyOptimizer": "tnn.parallel:ZeroRedundancyOptimizer",
    "torch.distributed.optim.zero_redundancy_optimizer": "tnn.parallel.sharded",
    "torch.distributed.pipelining": "tnn.parallel.pipelining",
    "torch.distributed.pipelining.microbatch": "tnn.parallel.pipelining",
    "torch.distributed.pipelining.schedules": "tnn.parallel.pipelining",
    "torch.distributed.pipelining.stage": "tnn.parallel.pipelining",
    "torch.distributions": "tnn.distributions",
    "torch.func.functional_call": "tnn.utils.stateless:functional_call",
    "torch.func.replace_all_batch_norm_modules_": (
        "tnn.utils.stateless:replace_all_batch_norm_modules_"
    ),
    "torch.func.stack_module_state": "tnn.utils.stateless:stack_module_state",
}
