"""Asynchronous SGD and elastic-averaging SGD, on handwritten digits. Needs tcore[mpi].

    python -m tcore.distributed.run --nproc-per-node 3 examples/parameter_server.py
    python -m tcore.distributed.run --nproc-per-node 3 examples/parameter_server.py --elastic

Rank 0 keeps the central parameters and answers whichever worker calls next, so no worker waits for
another. Every few steps a worker sends how far it has moved, and goes on from the centre (Dean et
al., 2012). With --elastic it keeps its own parameters, and it and the centre each move a part of
the way to the other (Zhang et al., 2015).
"""

import argparse

from sklearn.datasets import load_digits

import tcore
import tcore.distributed as dist
import tdata
import tnn
import tnn.functional as F
from tcore import Tensor
from tnn.utils import parameters_to_vector, vector_to_parameters

SERVER = 0
PERIOD = 4  # a worker's steps between two calls
ELASTICITY = 0.3


def serve(centre: Tensor, elastic: bool) -> None:
    """Update `centre` until all workers are done. A call is a flag, then a vector if it is 1."""
    goes_on, vector = tcore.tensor(0), tcore.empty_like(centre)
    working = dist.get_world_size() - 1
    while working:
        worker = dist.recv(goes_on)  # from any rank
        if not goes_on:
            working -= 1
            continue
        dist.recv(vector, worker)
        move = ELASTICITY * (vector - centre) if elastic else vector
        centre += move
        dist.send(vector - move if elastic else centre, worker)


def work(model: tnn.Module, dataset: tdata.Dataset, epochs: int, elastic: bool) -> None:
    sampler = tdata.DistributedSampler(dataset, dist.get_world_size() - 1, dist.get_rank() - 1)
    optimizer = tnn.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
    received = parameters_to_vector(model.parameters()).detach()
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for step, (pixels, labels) in enumerate(tdata.DataLoader(dataset, 32, sampler=sampler)):
            optimizer.zero_grad()
            F.cross_entropy(model(pixels), labels).backward()
            optimizer.step()
            if step % PERIOD == 0:
                own = parameters_to_vector(model.parameters()).detach()
                dist.send(tcore.tensor(1), SERVER)
                dist.send(own if elastic else own - received, SERVER)
                dist.recv(received, SERVER)
                vector_to_parameters(received.clone(), model.parameters())
    dist.send(tcore.tensor(0), SERVER)


@tcore.no_grad()
def accuracy(model: tnn.Module, dataset: tdata.Subset) -> float:
    pixels, labels = dataset[:]
    return float((model(pixels).argmax(1) == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train with a parameter server.")
    parser.add_argument("--elastic", action="store_true")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    dist.init_process_group("mpi")
    if dist.get_world_size() < 2:
        parser.error("start at least two ranks: the server and a worker")
    tcore.manual_seed(options.seed)  # so that all ranks have one split and one first model
    pixels, labels = load_digits(return_X_y=True)
    dataset = tdata.TensorDataset(tcore.tensor(pixels / 16).float(), tcore.tensor(labels))
    training, test = tdata.random_split(dataset, [0.75, 0.25])
    model = tnn.Sequential(tnn.Linear(64, 64), tnn.ReLU(), tnn.Linear(64, 10))
    if dist.get_rank() == SERVER:
        print(f"before training: {accuracy(model, test):.2f}")
        centre = parameters_to_vector(model.parameters()).detach()
        serve(centre, options.elastic)
        vector_to_parameters(centre, model.parameters())
        print(f"test accuracy: {accuracy(model, test):.2f}")
    else:
        work(model, training, options.epochs, options.elastic)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
