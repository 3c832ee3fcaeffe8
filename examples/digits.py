"""Train a small convolutional network on scikit-learn's 1,797 handwritten digits.

    python examples/digits.py

A quarter of the images is held out, and is used only once, for the figure on the last line.
"""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import tcore
import tdata
import tnn
import tnn.functional as F
from tcore import Tensor

BATCH_SIZE = 64
LEARNING_RATE = 3e-3


def load(seed: int) -> list[Tensor]:
    """Return the training images, the test images, the training labels and the test labels."""
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype("float32")  # (count, 1, 8, 8), from 0 to 1
    labels = digits.target.astype("int64")
    parts = train_test_split(images, labels, test_size=0.25, stratify=labels, random_state=seed)
    return [tcore.from_numpy(part) for part in parts]


def convolution(inputs: int, outputs: int) -> tnn.Module:
    return tnn.Sequential(
        tnn.Conv2d(inputs, outputs, 3, padding=1, bias=False), tnn.BatchNorm2d(outputs), tnn.ReLU()
    )


def network() -> tnn.Module:
    return tnn.Sequential(
        convolution(1, 16),
        convolution(16, 32),
        tnn.MaxPool2d(2),
        tnn.Flatten(),
        tnn.Dropout(0.25),
        tnn.Linear(32 * 4 * 4, 10),
    )


def train(model: tnn.Module, dataset: tdata.TensorDataset, epochs: int, device: str) -> None:
    optimizer = tnn.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    loader = tdata.DataLoader(dataset, BATCH_SIZE, shuffle=True)
    model.train()
    progress = trange(epochs, desc="training", unit="epoch")
    for epoch in progress:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        total = 0.0
        for images, labels in loader:
            loss = F.cross_entropy(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(labels)
        progress.set_postfix(loss=f"{total / len(dataset):.4f}")


def accuracy(model: tnn.Module, images: Tensor, labels: Tensor) -> float:
    model.eval()
    with tcore.no_grad():
        return float((model(images).argmax(1) == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a CNN on handwritten digits.")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    train_images, test_images, train_labels, test_labels = load(options.seed)
    model = network().to(options.device)
    train(model, tdata.TensorDataset(train_images, train_labels), options.epochs, options.device)
    test_images, test_labels = test_images.to(options.device), test_labels.to(options.device)
    print(f"test accuracy: {accuracy(model, test_images, test_labels):.2f}")


if __name__ == "__main__":
    main()
