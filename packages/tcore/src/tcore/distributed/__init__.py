"""Collectives between processes, on MPI and NCCL. Importing this needs neither.

>>> tcore.distributed.is_available(), tcore.distributed.is_initialized()
(True, False)
"""

from tcore.distributed._constants import (
    Backend, ReduceOp, default_pg_timeout, get_default_backend_for_device, is_available,
    is_backend_available, is_gloo_available, is_mpi_available, is_nccl_available,
    is_ucc_available, is_xccl_available, supports_complex,
)
from tcore.distributed._errors import DistBackendError, DistError, DistNetworkError, DistStoreError
from tcore.distributed._groups import (
    GroupMember, ProcessGroup, destroy_process_group, get_backend, get_backend_config,
    get_global_rank, get_group_rank, get_pg_count, get_process_group_ranks, get_rank,
    get_world_size, group, init_process_group, is_initialized, new_group, new_subgroups,
    new_subgroups_by_enumeration,
)
from tcore.distributed._movements import (
    all_gather, all_gather_into_tensor, all_to_all, all_to_all_single, barrier, broadcast, gather,
    monitored_barrier, scatter,
)
from tcore.distributed._objects import (
    all_gather_object, broadcast_object_list, gather_object, recv_object_list,
    scatter_object_list, send_object_list,
)
from tcore.distributed._placement import get_node_local_rank, is_torchelastic_launched
from tcore.distributed._point_to_point import P2POp, batch_isend_irecv, irecv, isend, recv, send
from tcore.distributed._progress import Work
from tcore.distributed._reductions import (
    all_reduce, all_reduce_coalesced, reduce, reduce_scatter, reduce_scatter_tensor,
)

all_gather_single, reduce_scatter_single = all_gather_into_tensor, reduce_scatter_tensor

__all__ = ['Backend', 'DistBackendError', 'DistError', 'DistNetworkError', 'DistStoreError', 'GroupMember', 'P2POp', 'ProcessGroup', 'ReduceOp', 'Work', 'all_gather', 'all_gather_into_tensor', 'all_gather_object', 'all_gather_single', 'all_reduce', 'all_reduce_coalesced', 'all_to_all', 'all_to_all_single', 'barrier', 'batch_isend_irecv', 'broadcast', 'broadcast_object_list', 'default_pg_timeout', 'destroy_process_group', 'gather', 'gather_object', 'get_backend', 'get_backend_config', 'get_default_backend_for_device', 'get_global_rank', 'get_group_rank', 'get_node_local_rank', 'get_pg_count', 'get_process_group_ranks', 'get_rank', 'get_world_size', 'group', 'init_process_group', 'irecv', 'is_available', 'is_backend_available', 'is_gloo_available', 'is_initialized', 'is_mpi_available', 'is_nccl_available', 'is_torchelastic_launched', 'is_ucc_available', 'is_xccl_available', 'isend', 'monitored_barrier', 'new_group', 'new_subgroups', 'new_subgroups_by_enumeration', 'recv', 'recv_object_list', 'reduce', 'reduce_scatter', 'reduce_scatter_single', 'reduce_scatter_tensor', 'scatter', 'scatter_object_list', 'send', 'send_object_list', 'supports_complex']
