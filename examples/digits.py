"""Train a small convolutional network on scikit-learn's 1,797 handwritten digits.

    python examples/digits.py

A quarter of the images is held out, and is used only once, for the figure on the last line.
"""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import tcore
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


def train(model: tnn.Module, images: Tensor, labels: Tensor, epochs: int) -> None:
    optimizer = tnn.optim.AdamW(model.parameters(), lr=LEARNING_RATE)
    model.train()
    progress = trange(epochs, desc="training", unit="epoch")
    for epoch in progress:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        total = 0.0
        for batch in tcore.randperm(len(images)).split(BATCH_SIZE):
            loss = F.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        progress.set_postfix(loss=f"{total / len(images):.4f}")


def accuracy(model: tnn.Module, images: Tensor, labels: Tensor) -> float:
    model.eval()
    with tcore.no_grad():
        return float((model(images).argmax(1) == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a CNN on handwritten digits.")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    train_images, test_images, train_labels, test_labels = load(options.seed)
    model = network()
    train(model, train_images, train_labels, options.epochs)
    print(f"test accuracy: {accuracy(model, test_images, test_labels):.2f}")


if __name__ == "__main__":
    main()
