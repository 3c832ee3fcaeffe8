"""A data parallel program as it is written for PyTorch, where it also runs.

It prints how far the weights moved, and how far they ended from those of one process.
"""

import json
import sys

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, TensorDataset
from torch.utils.data.distributed import DistributedSampler

RANKS, BATCH_SIZE = 2, 16


def network(seed):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(64, 5))


def fit(model, optimizer, rank, ranks, workers):
    torch.manual_seed(100)
    dataset = TensorDataset(torch.randn(64, 1, 6, 6), torch.randint(5, (64,)))
    sampler = DistributedSampler(dataset, ranks, rank)
    loader = DataLoader(dataset, BATCH_SIZE // ranks, sampler=sampler, num_workers=workers)
    for epoch in range(2):
        sampler.set_epoch(epoch)
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()


def run_rank(rank, path):
    dist.init_process_group("gloo", rank=rank, world_size=RANKS)
    model = DistributedDataParallel(network(rank))
    optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.9)
    fit(model, optimizer, rank, RANKS, workers=2)
    if rank == RANKS - 1:
        torch.save(model.module.state_dict(), path)
    dist.destroy_process_group()


def distance(first, second):
    return max((first[name] - second[name]).abs().max().item() for name in first)


if __name__ == "__main__":
    mp.spawn(run_rank, args=(sys.argv[1],), nprocs=RANKS)
    alone, trained = network(0), torch.load(sys.argv[1])
    fit(alone, torch.optim.SGD(alone.parameters(), lr=0.1, momentum=0.9), 0, 1, workers=0)
    moved, apart = (distance(trained, model.state_dict()) for model in (network(0), alone))
    print(json.dumps({"moved": moved, "apart": apart}))
