"""Hogwild: several processes train one model in shared memory, without locks.

    python examples/hogwild.py --processes 2

The data are scikit-learn's handwritten digits. This process takes no step itself, so what its model
has learned by the last line is what the others wrote to the parameters.
"""

import argparse

import tcore
import tdata
import tnn
import tnn.functional as F


def load() -> tdata.TensorDataset:
    from sklearn.datasets import load_digits  # here, because each process imports this file

    pixels, labels = load_digits(return_X_y=True)
    return tdata.TensorDataset(tcore.tensor(pixels / 16).float(), tcore.tensor(labels).long())


def train(
    rank: int, processes: int, model: tnn.Module, dataset: tdata.Dataset, epochs: int
) -> None:
    tcore.set_num_threads(1)
    optimizer = tnn.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
    sampler = tdata.DistributedSampler(dataset, num_replicas=processes, rank=rank)
    loader = tdata.DataLoader(dataset, batch_size=32, sampler=sampler)
    for epoch in range(epochs):
        sampler.set_epoch(epoch)
        for pixels, labels in loader:
            optimizer.zero_grad()
            F.cross_entropy(model(pixels), labels).backward()
            optimizer.step()


def accuracy(model: tnn.Module, dataset: tdata.Dataset) -> float:
    with tcore.no_grad():
        hits = [model(x).argmax(1) == y for x, y in tdata.DataLoader(dataset, batch_size=256)]
    return float(tcore.cat(hits).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train one model from several processes.")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    training, test = tdata.random_split(load(), [0.75, 0.25])
    model = tnn.Sequential(tnn.Linear(64, 64), tnn.ReLU(), tnn.Linear(64, 10)).share_memory()
    print(f"before training: {accuracy(model, test):.2f}")
    arguments = options.processes, model, training, options.epochs
    tdata.multiprocessing.spawn(train, arguments, nprocs=options.processes)
    print(f"test accuracy: {accuracy(model, test):.2f}")


if __name__ == "__main__":
    main()
