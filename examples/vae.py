"""A variational autoencoder (Kingma and Welling, 2014) for handwritten digits. Needs Pillow.

    python examples/vae.py --out vae.png

The picture's first row has held-out digits, the second their reconstructions, and the others new
digits drawn from the prior.
"""

import argparse

from PIL import Image
from sklearn.datasets import load_digits

import tcore
import tdata
import tnn
from tcore import Tensor
from tnn.distributions import Normal, kl_divergence

LATENTS = 8
PIXEL_NOISE = 0.2
COLUMNS = 12


def perceptron(inputs: int, outputs: int) -> tnn.Module:
    return tnn.Sequential(tnn.Linear(inputs, 256), tnn.ReLU(), tnn.Linear(256, outputs))


class Autoencoder(tnn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = perceptron(64, 2 * LATENTS)
        self.decoder = tnn.Sequential(perceptron(LATENTS, 64), tnn.Sigmoid())

    def encode(self, pixels: Tensor) -> Normal:
        mean, log_deviation = self.encoder(pixels).chunk(2, dim=1)
        return Normal(mean, log_deviation.exp())

    def loss(self, pixels: Tensor) -> Tensor:
        """The negative of the evidence lower bound, in nats per picture."""
        code = self.encode(pixels)
        fit = Normal(self.decoder(code.rsample()), PIXEL_NOISE).log_prob(pixels)
        return (kl_divergence(code, Normal(0.0, 1.0)).sum() - fit.sum()) / len(pixels)


def save_grid(pixels: Tensor, path: str) -> None:
    grid = pixels.view(-1, COLUMNS, 8, 8).transpose(1, 2).reshape(-1, COLUMNS * 8)
    picture = Image.fromarray((255 * (1 - grid)).byte().numpy())
    picture.resize((picture.width * 6, picture.height * 6), Image.Resampling.NEAREST).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a variational autoencoder on digits.")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--out", default="vae.png")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    pixels = tcore.tensor(load_digits().data / 16).float()
    training, test = pixels[tcore.randperm(len(pixels))].split(1500)
    model = Autoencoder()
    optimizer = tnn.optim.Adam(model.parameters(), lr=2e-3)
    for epoch in range(options.epochs):
        if epoch % 25 == 0:
            print(f"epoch {epoch}: loss {model.loss(training).item():.1f}")
        for batch in tdata.DataLoader(training, batch_size=100, shuffle=True):
            optimizer.zero_grad()
            model.loss(batch).backward()
            optimizer.step()

    with tcore.no_grad():
        rebuilt = model.decoder(model.encode(test).mean)
        drawn = model.decoder(tcore.randn(4 * COLUMNS, LATENTS))
    save_grid(tcore.cat([test[:COLUMNS], rebuilt[:COLUMNS], drawn]), options.out)
    print(f"test error of the mean digit: {(test - training.mean(0)).square().mean():.4f}")
    print(f"test error of the reconstructions: {(test - rebuilt).square().mean():.4f}")


if __name__ == "__main__":
    main()
