"""Classify handwritten digits with a copy of the network in each process. Needs tcore[mpi].

    python -m tcore.distributed.run --nproc-per-node 2 examples/data_parallel.py
    mpiexec -n 2 python examples/data_parallel.py --checkpoint digits.pt

Each rank takes its share of every batch, and holds its share of the optimizer's state. With
--checkpoint, a job that is started again goes on after its last epoch, on any number of ranks.
"""

import argparse
from pathlib import Path

from sklearn.datasets import load_digits

import tcore
import tcore.distributed as dist
import tdata
import tnn
import tnn.functional as F
from tnn.parallel import DistributedDataParallel, ZeroRedundancyOptimizer

BATCH_SIZE = 64  # of all the ranks together


def load() -> list[tdata.Subset]:
    digits = load_digits()
    images, labels = tcore.tensor(digits.images[:, None] / 16).float(), tcore.tensor(digits.target)
    return tdata.random_split(tdata.TensorDataset(images, labels), [0.75, 0.25])


def network() -> tnn.Module:
    return tnn.Sequential(
        *(tnn.Conv2d(1, 16, 3, padding=1, bias=False), tnn.SyncBatchNorm(16), tnn.ReLU()),
        *(tnn.Conv2d(16, 32, 3, padding=1, bias=False), tnn.SyncBatchNorm(32), tnn.ReLU()),
        *(tnn.MaxPool2d(2), tnn.Flatten(), tnn.Linear(32 * 4 * 4, 10)),
    )


@tcore.no_grad()
def accuracy(model: tnn.Module, dataset: tdata.Subset) -> float:
    """Each rank scores a part. `DistributedSampler` would repeat samples to make them equal."""
    part = range(dist.get_rank(), len(dataset), dist.get_world_size())
    hits = tcore.tensor(0)
    for images, labels in tdata.DataLoader(dataset, 256, sampler=part):
        hits += (model(images).argmax(1) == labels).sum()
    dist.all_reduce(hits)
    return hits.item() / len(dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a CNN on several processes.")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--checkpoint", type=Path, help="a file that every rank can read")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    dist.init_process_group("mpi")
    is_first = dist.get_rank() == 0
    tcore.manual_seed(options.seed)  # so that all ranks split the data alike
    training, test = load()
    sampler = tdata.DistributedSampler(training, seed=options.seed)
    loader = tdata.DataLoader(training, BATCH_SIZE // dist.get_world_size(), sampler=sampler)
    model = DistributedDataParallel(network())
    optimizer = ZeroRedundancyOptimizer(model.parameters(), tnn.optim.AdamW, lr=3e-3)
    start = 0
    if options.checkpoint and options.checkpoint.exists():
        saved = tcore.load(options.checkpoint)
        model.module.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        start = saved["epochs"]

    for epoch in range(start, options.epochs):
        sampler.set_epoch(epoch)
        total = tcore.tensor(0.0)
        for images, labels in loader:
            loss = F.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        dist.all_reduce(total, dist.ReduceOp.AVG)
        if is_first:
            print(f"epoch {epoch}: loss {total.item() / len(loader):.4f}")
        if options.checkpoint:
            optimizer.consolidate_state_dict()
            if is_first:
                state = {"model": model.module.state_dict(), "optimizer": optimizer.state_dict()}
                tcore.save(state | {"epochs": epoch + 1}, options.checkpoint)

    score = accuracy(model.module.eval(), test)
    if is_first:
        print(f"test accuracy: {score:.2f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
