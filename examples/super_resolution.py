"""Enlarge a photograph three times, with sub-pixel convolution (Shi et al., 2016). Needs Pillow.

    python examples/super_resolution.py --out enlarged.png

The data are scikit-learn's two sample photographs, with a band of each held out. The picture shows
a piece of that band: enlarged by bicubic interpolation, by the network, and as it really is.
"""

import argparse

from PIL import Image
from sklearn.datasets import load_sample_images

import tcore
import tnn
import tnn.functional as F
from tcore import Tensor

SCALE = 3
PATCH = 16 * SCALE
BAND = slice(120, 240)  # the columns that are held out


def shrink(images: Tensor) -> Tensor:
    return F.avg_pool2d(images, SCALE)


def bicubic(images: Tensor) -> Tensor:
    return F.interpolate(images, scale_factor=SCALE, mode="bicubic")


class Enlarger(tnn.Module):
    """Predicts what interpolation misses, as SCALE x SCALE values for each small pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.detail = tnn.Sequential(
            tnn.Conv2d(3, 32, 5, padding=2, padding_mode="replicate"),
            tnn.ReLU(),
            tnn.Conv2d(32, 32, 3, padding=1),
            tnn.ReLU(),
            tnn.Conv2d(32, 3 * SCALE**2, 3, padding=1),
            tnn.PixelShuffle(SCALE),
        )
        tnn.init.zeros_(self.detail[-2].weight)
        tnn.init.zeros_(self.detail[-2].bias)

    def forward(self, small: Tensor) -> Tensor:
        return bicubic(small) + self.detail(small - 0.5)


def random_patches(photos: Tensor, count: int) -> Tensor:
    windows = photos.unfold(2, PATCH, 1).unfold(3, PATCH, 1)  # a view of every patch
    photo, row, column = (tcore.randint(windows.size(dim), (count,)) for dim in (0, 2, 3))
    return windows[photo, :, row, column]


def decibels(guess: Tensor, truth: Tensor) -> float:
    """The peak signal-to-noise ratio."""
    return -10 * F.mse_loss(guess.clamp(0, 1), truth).log10().item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a network that enlarges photographs.")
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--out", default="enlarged.png")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    photos = tcore.stack([tcore.tensor(photo) for photo in load_sample_images().images])
    photos = photos.permute(0, 3, 1, 2)[:, :, :426] / 255  # a height that SCALE divides
    test = photos[..., BAND]
    training = tcore.cat([photos[..., : BAND.start], photos[..., BAND.stop :]], dim=3)
    model = Enlarger()
    optimizer = tnn.optim.Adam(model.parameters(), lr=2e-3)
    schedule = tnn.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for _ in range(options.steps):
        patches = random_patches(training, 16)
        optimizer.zero_grad()
        F.mse_loss(model(shrink(patches)), patches).backward()
        optimizer.step()
        schedule.step()

    with tcore.no_grad():
        plain, learned = bicubic(shrink(test)), model(shrink(test))
    pieces = tcore.cat([plain, learned, test], dim=3)[0, :, 60:240].clamp(0, 1)
    picture = Image.fromarray((255 * pieces).byte().permute(1, 2, 0).numpy())
    picture.resize((picture.width * 3, picture.height * 3), Image.Resampling.NEAREST).save(
        options.out
    )
    print(f"test PSNR of bicubic interpolation, in dB: {decibels(plain, test):.2f}")
    print(f"test PSNR of the network, in dB: {decibels(learned, test):.2f}")


if __name__ == "__main__":
    main()
