"""Train a small GPT to write text one character at a time.

    python examples/char_gpt.py
    python examples/char_gpt.py --text book.txt --prompt "It was"

The default text is Python's language reference, which comes with the interpreter. Its last tenth is
held out.
"""

import argparse
from pathlib import Path
from pydoc_data.topics import topics

import tcore
import tnn
import tnn.functional as F
from tcore import Tensor

CONTEXT, WIDTH, HEADS, LAYERS = 64, 96, 4, 3
BYTES = 256  # a character beyond ASCII is several tokens


class Block(tnn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = tnn.Sequential(tnn.LayerNorm(WIDTH), tnn.Linear(WIDTH, 3 * WIDTH))
        self.merge = tnn.Linear(WIDTH, WIDTH)
        self.perceptron = tnn.Sequential(
            tnn.LayerNorm(WIDTH),
            tnn.Linear(WIDTH, 4 * WIDTH),
            tnn.GELU(),
            tnn.Linear(4 * WIDTH, WIDTH),
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(heads.transpose(1, 2).flatten(2))
        return x + self.perceptron(x)


class GPT(tnn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = tnn.Embedding(BYTES, WIDTH)
        tnn.init.normal_(self.tokens.weight, std=0.1)
        self.positions = tnn.Parameter(0.1 * tcore.randn(CONTEXT, WIDTH))
        self.blocks = tnn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = tnn.Sequential(tnn.LayerNorm(WIDTH), tnn.Linear(WIDTH, BYTES))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.blocks(self.tokens(tokens) + self.positions[: tokens.size(1)]))

    def loss(self, text: Tensor, batch_size: int) -> Tensor:
        """The nats per character in random passages of the text."""
        passages = text.unfold(0, CONTEXT + 1, 1)[tcore.randint(len(text) - CONTEXT, (batch_size,))]
        return F.cross_entropy(self(passages[:, :-1]).flatten(0, 1), passages[:, 1:].flatten())

    @tcore.no_grad()
    def continuation(self, prompt: str, length: int, temperature: float = 0.6) -> str:
        tokens = list(f" {prompt}".encode())
        for _ in range(length):
            logits = self(tcore.tensor([tokens[-CONTEXT:]]))[0, -1]
            tokens.append(int(tcore.multinomial((logits / temperature).softmax(0), 1)))
        return bytes(tokens[1:]).decode(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a character-level GPT.")
    parser.add_argument("--text", type=Path, help="a file in UTF-8")
    parser.add_argument("--prompt", default="The value of")
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    reference = " ".join(" ".join(dict.fromkeys(topics.values())).split()).encode()
    text = tcore.tensor(list(options.text.read_bytes() if options.text else reference))
    training, test = text.tensor_split([len(text) * 9 // 10])
    if len(test) <= CONTEXT:
        parser.error(f"the text needs over {10 * CONTEXT} bytes, but has {len(text)}")
    model = GPT()
    optimizer = tnn.optim.AdamW(model.parameters())
    schedule = tnn.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=options.steps)
    for step in range(options.steps):
        loss = model.loss(training, 16)
        optimizer.zero_grad()
        loss.backward()
        tnn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.2f}")

    print(model.continuation(options.prompt, 300))
    counts = training.bincount(minlength=BYTES) + 1
    print(
        f"test loss of letter frequencies alone: {-(counts / counts.sum())[test].log().mean():.2f}"
    )
    with tcore.no_grad():
        print(f"test loss of the model: {model.loss(test, 128):.2f}")


if __name__ == "__main__":
    main()
