"""Every name that libraries import, or ask about, with no feature of ours behind it.

A package that provides one of these names wins over this table.
"""

from typing import Any

from tcore.compat.placeholders import Names


def _absent_device(functions: str, hints: str = "", **answers: object) -> Names:
    return Names(
        functions=f"current_device set_device synchronize get_rng_state set_rng_state {functions}",
        hints=f"empty_cache manual_seed manual_seed_all seed seed_all {hints}",
        answers={"is_available": False, "is_initialized": False, "device_count": 0, **answers},
        classes="Event Stream StreamContext device",
    )


_PLACEMENTS = "Partial Placement Replicate Shard"
_DTENSOR = Names(
    classes="DTensor DeviceMesh",
    records=_PLACEMENTS,
    functions="DTensor.from_local distribute_module distribute_tensor init_device_mesh",
)
_FSDP2 = "CPUOffloadPolicy FSDPModule MixedPrecisionPolicy OffloadPolicy"
_FSDP = Names(
    classes=f"""{_FSDP2} FullyShardedDataParallel CPUOffload MixedPrecision FullStateDictConfig
        FullOptimStateDictConfig LocalStateDictConfig LocalOptimStateDictConfig
        ShardedStateDictConfig ShardedOptimStateDictConfig""",
    functions="""fully_shard register_fsdp_forward_method FullyShardedDataParallel.fsdp_modules
        FullyShardedDataParallel.state_dict_type FullyShardedDataParallel.summon_full_params""",
    enums={
        "BackwardPrefetch": "BACKWARD_PRE BACKWARD_POST",
        "OptimStateKeyType": "PARAM_NAME PARAM_ID",
        "ShardingStrategy": "FULL_SHARD SHARD_GRAD_OP NO_SHARD HYBRID_SHARD _HYBRID_SHARD_ZERO2",
        "StateDictType": "FULL_STATE_DICT LOCAL_STATE_DICT SHARDED_STATE_DICT",
    },
)
_QUANTIZATION = Names(
    classes="DeQuantStub QConfig QuantStub",
    functions="""convert fuse_modules fuse_modules_qat get_default_qat_qconfig get_default_qconfig
        prepare prepare_qat quantize_dynamic""",
)
_FAKE_TENSORS = Names(classes="FakeTensor FakeTensorMode", answers={"is_fake": False})

IMPORT_ONLY: dict[str, Names] = {
    "torch": Names(
        classes="PyTorchFileReader SymBool SymFloat SymInt qscheme",
        functions="_scaled_mm quantize_per_channel quantize_per_tensor",
        dtypes={
            **dict.fromkeys(["float4_e2m1fn_x2", "float8_e4m3fnuz", "float8_e5m2fnuz"], 1),
            **dict.fromkeys(["float8_e8m0fnu", "qint8", "quint8", "quint4x2"], 1),
            "qint32": 4,
        },
    ),
    "torch._C": Names(
        classes="Graph Value _ExcludeDispatchKeyGuard",
        hints="_log_api_usage_once",
        answers={"_get_privateuse1_backend_name": "privateuseone"},
        enums={"DispatchKey": "CPU CUDA Meta Autograd AutocastCPU AutocastCUDA AutocastXPU"},
    ),
    # Other makers' devices
    "torch.mps": _absent_device("current_allocated_memory driver_allocated_memory"),
    "torch.mtia": _absent_device("current_stream"),
    "torch.xpu": _absent_device(
        "current_stream get_device_name get_device_properties is_bf16_supported",
        is_current_stream_capturing=False,
        memory_allocated=0,
        memory_reserved=0,
    ),
    "torch.backends.opt_einsum": Names(answers={"is_available": False}),
    # Compilers and graph capture
    "torch._custom_ops": Names(functions="get_ctx"),
    "torch._dynamo": Names(
        markers="allow_in_graph assume_constant_result disallow_in_graph",
        hints="graph_break mark_dynamic mark_static mark_static_address maybe_mark_dynamic reset",
        functions="explain export optimize",
        answers={"is_compiling": False},
    ),
    "torch._dynamo._trace_wrapped_higher_order_op": Names(classes="TransformGetItemToIndex"),
    "torch._dynamo.config": Names(
        values={
            "cache_size_limit": 8,
            "recompile_limit": 8,
            "capture_scalar_outputs": False,
            "suppress_errors": False,
            "verbose": False,
        }
    ),
    "torch._dynamo.eval_frame": Names(answers={"is_dynamo_supported": True}),
    "torch._dynamo.utils": Names(answers={"is_compile_supported": False}),
    "torch._higher_order_ops.associative_scan": Names(functions="associative_scan"),
    "torch._inductor": Names(functions="list_mode_options"),
    "torch._inductor.config": Names(),
    "torch._subclasses": _FAKE_TENSORS,
    "torch._subclasses.fake_tensor": _FAKE_TENSORS,
    "torch.export": Names(classes="ExportedProgram", functions="export load save"),
    "torch.fx": Names(
        classes="Graph GraphModule Interpreter Node Proxy Tracer Transformer",
        functions="symbolic_trace",
        markers="wrap",
    ),
    "torch.fx._symbolic_trace": Names(answers={"is_fx_tracing": False}),
    "torch.fx.experimental.symbolic_shapes": Names(errors="GuardOnDataDependentSymNode"),
    "torch.fx.graph_module": Names(
        classes="GraphModule _CodeOnlyModule",
        functions="_copy_attr",
        values={"_USER_PRESERVED_ATTRIBUTES_KEY": "_user_preserved_attributes"},
    ),
    "torch.fx.node": Names(classes="Node", functions="map_arg", values={"Target": Any}),
    "torch.fx.proxy": Names(classes="Proxy"),
    "torch.nn.attention.flex_attention": Names(
        classes="AuxRequest BlockMask",
        functions="and_masks create_block_mask create_mask flex_attention or_masks",
        values={"_DEFAULT_SPARSE_BLOCK_SIZE": 128},
    ),
    "torch.onnx": Names(hints="register_custom_op_symbolic"),
    "torch.onnx.symbolic_helper": Names(functions="_get_tensor_sizes", markers="parse_args"),
    "torch.onnx.symbolic_opset11": Names(functions="select squeeze unsqueeze"),
    "torch.utils.cpp_extension": Names(
        classes="BuildExtension",
        functions="CppExtension CUDAExtension load load_inline",
        values={"CUDA_HOME": None},
    ),
    # Profilers
    "torch.autograd.profiler": Names(classes="emit_nvtx"),
    "torch.profiler": Names(answers={"kineto_available": False}),
    # Quantisation and nested tensors
    "torch.ao.quantization": _QUANTIZATION,
    "torch.quantization": _QUANTIZATION,
    "torch.nn.quantized": Names(classes="FloatFunctional"),
    "torch.nested": Names(functions="as_nested_tensor nested_tensor"),
    # Data pipes
    "torch.utils.data": Names(classes="IterDataPipe MapDataPipe"),
    "torch.utils.data.datapipes.iter.combinatorics": Names(classes="ShufflerIterDataPipe"),
    # Sharding, and remote calls
    "torch.distributed": Names(
        classes="DeviceMesh FileStore HashStore PrefixStore Store TCPStore",
        functions="init_device_mesh",
    ),
    "torch.distributed._composable.fsdp": Names(classes=_FSDP2, functions="fully_shard"),
    "torch.distributed._functional_collectives": Names(
        functions="all_to_all_single_autograd wait_tensor"
    ),
    "torch.distributed._tensor": _DTENSOR,
    "torch.distributed.algorithms._checkpoint.checkpoint_wrapper": Names(
        classes="CheckpointWrapper",
        functions="apply_activation_checkpointing checkpoint_wrapper offload_wrapper",
        enums={"CheckpointImpl": "REENTRANT NO_REENTRANT"},
    ),
    "torch.distributed.algorithms.ddp_comm_hooks.post_localSGD_hook": Names(
        classes="PostLocalSGDState", functions="post_localSGD_hook"
    ),
    "torch.distributed.algorithms.ddp_comm_hooks.powerSGD_hook": Names(
        classes="PowerSGDState", functions="batched_powerSGD_hook powerSGD_hook"
    ),
    "torch.distributed.algorithms.model_averaging.averagers": Names(
        classes="ModelAverager PeriodicModelAverager"
    ),
    "torch.distributed.checkpoint": Names(
        classes="FileSystemReader FileSystemWriter", functions="async_save load save"
    ),
    "torch.distributed.checkpoint.state_dict": Names(
        classes="StateDictOptions",
        functions="""get_model_state_dict get_optimizer_state_dict set_model_state_dict
            set_optimizer_state_dict""",
    ),
    "torch.distributed.device_mesh": Names(classes="DeviceMesh", functions="init_device_mesh"),
    "torch.distributed.elastic.multiprocessing.api": Names(errors="SignalException"),
    "torch.distributed.elastic.multiprocessing.errors": Names(
        errors="ChildFailedError", markers="record"
    ),
    "torch.distributed.fsdp": _FSDP,
    "torch.distributed.fsdp.api": _FSDP,
    "torch.distributed.fsdp.fully_sharded_data_parallel": _FSDP,
    "torch.distributed.fsdp.sharded_grad_scaler": Names(classes="ShardedGradScaler"),
    "torch.distributed.fsdp.wrap": Names(
        classes="ModuleWrapPolicy",
        functions="""_or_policy enable_wrap lambda_auto_wrap_policy size_based_auto_wrap_policy
            transformer_auto_wrap_policy wrap""",
    ),
    "torch.distributed.optim": Names(classes="DistributedOptimizer PostLocalSGDOptimizer"),
    "torch.distributed.pipelining": Names(
        classes="""Pipe ScheduleInterleaved1F1B ScheduleInterleavedZeroBubble ScheduleLoopedBFS
            ScheduleZBVZeroBubble""",
        functions="build_stage pipe_split pipeline",
        enums={"SplitPoint": "BEGINNING END"},
    ),
    "torch.distributed.rpc": Names(
        classes="RRef",
        functions="init_rpc remote rpc_async rpc_sync shutdown",
        answers={"is_available": False},
    ),
    "torch.distributed.tensor": _DTENSOR,
    "torch.distributed.tensor._utils": Names(functions="compute_local_shape_and_global_offset"),
    "torch.distributed.tensor.parallel": Names(
        classes="ColwiseParallel RowwiseParallel SequenceParallel", functions="parallelize_module"
    ),
    "torch.distributed.tensor.placement_types": Names(records=f"{_PLACEMENTS} _StridedShard"),
}
