"""Training one model on several processes or devices."""

from tnn.parallel._buckets import GradBucket
from tnn.parallel.data_parallel import DataParallel, data_parallel
from tnn.parallel.distributed import DistributedDataParallel
from tnn.parallel.join import Join, Joinable, JoinHook
from tnn.parallel.parallel_apply import parallel_apply
from tnn.parallel.partitioning import build_stage, partition
from tnn.parallel.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe, TensorChunkSpec
from tnn.parallel.replicate import replicate
from tnn.parallel.scatter_gather import gather, scatter
from tnn.parallel.sharded import ZeroRedundancyOptimizer

__all__ = [
    "DataParallel",
    "DistributedDataParallel",
    "GradBucket",
    "Join",
    "JoinHook",
    "Joinable",
    "PipelineStage",
    "Schedule1F1B",
    "ScheduleGPipe",
    "TensorChunkSpec",
    "ZeroRedundancyOptimizer",
    "build_stage",
    "data_parallel",
    "gather",
    "parallel_apply",
    "partition",
    "replicate",
    "scatter",
]
