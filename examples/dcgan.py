"""A convolutional adversarial network (Radford et al., 2016) that draws digits. Needs Pillow.

    python examples/dcgan.py --out dcgan.png

The losses of two adversaries say little about progress. So the script compares each drawing with
the real digit nearest to it, and reports their distance and how many of the ten digits are met.
"""

import argparse

from PIL import Image
from sklearn.datasets import load_digits

import tcore
import tdata
import tnn
import tnn.functional as F
from tcore import Tensor

LATENTS = 16
COLUMNS = 12


def make_generator() -> tnn.Module:
    return tnn.Sequential(
        tnn.ConvTranspose2d(LATENTS, 64, 2, bias=False),  # 1x1 to 2x2
        tnn.BatchNorm2d(64),
        tnn.ReLU(),
        tnn.ConvTranspose2d(64, 32, 4, stride=2, padding=1, bias=False),  # to 4x4
        tnn.BatchNorm2d(32),
        tnn.ReLU(),
        tnn.ConvTranspose2d(32, 1, 4, stride=2, padding=1),  # to 8x8
        tnn.Tanh(),
    )


def make_discriminator() -> tnn.Module:
    return tnn.Sequential(
        tnn.Conv2d(1, 32, 4, stride=2, padding=1),
        tnn.LeakyReLU(0.2),
        tnn.Conv2d(32, 64, 4, stride=2, padding=1, bias=False),
        tnn.BatchNorm2d(64),
        tnn.LeakyReLU(0.2),
        tnn.Conv2d(64, 1, 2),
    )


def surprise(logits: Tensor, is_real: bool) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, tcore.full_like(logits, is_real))


def descend(optimizer: tnn.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def report(when: str, drawings: Tensor, images: Tensor, labels: Tensor) -> None:
    distances, nearest = tcore.cdist(drawings.flatten(1), images.flatten(1)).min(1)
    print(f"{when}: {len(labels[nearest].unique())} digits, distance {distances.mean():.2f}")


def save_grid(images: Tensor, path: str) -> None:
    grid = images.view(-1, COLUMNS, 8, 8).transpose(1, 2).reshape(-1, COLUMNS * 8)
    picture = Image.fromarray((127.5 * (1 - grid)).byte().numpy())
    picture.resize((picture.width * 6, picture.height * 6), Image.Resampling.NEAREST).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a DCGAN on handwritten digits.")
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--out", default="dcgan.png")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    digits = load_digits()
    images = tcore.tensor(digits.images[:, None] / 8 - 1).float()  # from -1 to 1, like tanh
    labels = tcore.tensor(digits.target)
    generator, discriminator = make_generator(), make_discriminator()
    drawing, judging = (
        tnn.optim.Adam(model.parameters(), lr=1e-3, betas=(0.5, 0.999))
        for model in (generator, discriminator)
    )
    fixed = tcore.randn(6 * COLUMNS, LATENTS, 1, 1)
    for epoch in range(options.epochs):
        if epoch % 10 == 0:
            report(f"epoch {epoch}", generator(fixed).detach(), images, labels)
        for real in tdata.DataLoader(images, batch_size=64, shuffle=True, drop_last=True):
            fake = generator(tcore.randn(len(real), LATENTS, 1, 1))
            on_real, on_fake = discriminator(real), discriminator(fake.detach())
            descend(judging, surprise(on_real, True) + surprise(on_fake, False))
            descend(drawing, surprise(discriminator(fake), True))

    drawings = generator.eval()(fixed).detach()
    save_grid(drawings, options.out)
    report("at the end", drawings, images, labels)


if __name__ == "__main__":
    main()
