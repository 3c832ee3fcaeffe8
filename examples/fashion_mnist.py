"""Train a small convolutional network on Fashion-MNIST, with workers that load the batches.

    python examples/fashion_mnist.py --data /usr/share/datasets/fashion-mnist

Debian's package dataset-fashion-mnist puts the four files there. The 10,000 test images are used
only once, for the figure on the last line.
"""

import argparse

from tqdm import tqdm

import tcore
import tdata
import tnn
import tnn.functional as F

BATCH_SIZE = 128
LEARNING_RATE = 4e-3
WARM_UP = 0.2  # the share of the steps over which the learning rate rises


def stage(inputs: int, outputs: int) -> tnn.Module:
    return tnn.Sequential(
        tnn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        tnn.MaxPool2d(2),
        tnn.BatchNorm2d(outputs),
        tnn.ReLU(),
    )


def network() -> tnn.Module:
    return tnn.Sequential(
        stage(1, 16),
        stage(16, 32),
        tnn.Flatten(),
        tnn.Linear(32 * 7 * 7, 128),
        tnn.ReLU(),
        tnn.Linear(128, 10),
    )


def train(model: tnn.Module, loader: tdata.DataLoader, epochs: int, device: str) -> None:
    optimizer = tnn.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    model.train()
    for epoch in range(epochs):
        batches = tqdm(loader, desc=f"epoch {epoch + 1}", unit="batch")
        for step, (images, labels) in enumerate(batches):
            done = (epoch + (step + 0.5) / len(loader)) / epochs
            rate = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate
            loss = F.cross_entropy(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if step % 50 == 0:
                batches.set_postfix(loss=f"{loss.item():.3f}")


def accuracy(model: tnn.Module, loader: tdata.DataLoader, device: str) -> float:
    model.eval()
    with tcore.no_grad():
        hits = [model(images.to(device)).argmax(1).cpu() == labels for images, labels in loader]
    return float(tcore.cat(hits).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a CNN on Fashion-MNIST.")
    parser.add_argument("--data", required=True, help="the folder with the four IDX files")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    try:
        training, test = (tdata.IdxDataset(options.data, train) for train in (True, False))
    except (OSError, ValueError) as error:
        parser.error(str(error))
    tcore.manual_seed(options.seed)
    model = network().to(options.device)
    loader = tdata.DataLoader(training, BATCH_SIZE, shuffle=True, num_workers=options.workers)
    train(model, loader, options.epochs, options.device)
    loader = tdata.DataLoader(test, BATCH_SIZE, num_workers=options.workers)
    print(f"test accuracy: {accuracy(model, loader, options.device):.4f}")


if __name__ == "__main__":
    main()
