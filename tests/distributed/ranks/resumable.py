"""Data parallel training with a checkpoint for each step. It ends by comparing with one process.

With an argument, the last rank is killed in that step of the first attempt.
"""

import os
import signal
import sys
from pathlib import Path

from training import batch, momentum, perceptron, same, share, train

import tcore
import tcore.distributed as dist
from tnn.parallel import DistributedDataParallel

STEPS, CHECKPOINT = 6, Path("checkpoint.pt")

dist.init_process_group("gloo")
rank, start = dist.get_rank(), 0
model = DistributedDataParallel(perceptron(rank, (6, 600, 600, 3)))
optimizer = momentum(model)
if CHECKPOINT.exists():
    start, weights, state = tcore.load(CHECKPOINT)
    model.load_state_dict(weights)
    optimizer.load_state_dict(state)
is_doomed = rank == dist.get_world_size() - 1 and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0"
for step in range(start, STEPS):
    if is_doomed and sys.argv[1:] == [str(step)]:
        os.kill(os.getpid(), signal.SIGKILL)
    train(model, optimizer, [share(batch(step))])
    if rank == 0:
        tcore.save((step + 1, model.state_dict(), optimizer.state_dict()), CHECKPOINT)
    dist.barrier()
alone = perceptron(0, (6, 600, 600, 3))
train(alone, momentum(alone), map(batch, range(STEPS)))
same(model.module.state_dict(), alone.state_dict())
os.write(1, f"rank {rank} matches one process, from step {start}\n".encode())
dist.destroy_process_group()
