"""Translate dates such as "Friday 3 May 1985" into "1985-05-03", one character at a time.

    python examples/seq2seq.py

A bidirectional GRU reads the text, and a second GRU writes the answer while it attends to what the
first has read (Luong et al., 2015). No day of the test is ever trained on.
"""

import argparse
import datetime
import random

import tcore
import tnn
import tnn.functional as F
from tcore import Tensor
from tnn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

FORMATS = ["%A %-d %B %Y", "%B %-d, %Y", "%-d %b %Y", "%d.%m.%Y", "%-m/%-d/%Y", "%a, %b %d %Y"]
ALPHABET = 128  # ASCII, in which 0 is both the padding and the start of an answer
ANSWER_LENGTH = 10
WIDTH = 64


def encoded(texts: list[str]) -> Tensor:
    return pad_sequence([tcore.tensor(list(text.encode())) for text in texts], batch_first=True)


def written(days: list[datetime.date]) -> list[str]:
    return [day.strftime(random.choice(FORMATS)) for day in days]


class Translator(tnn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = tnn.Embedding(ALPHABET, WIDTH)
        self.encoder = tnn.GRU(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.decoder = tnn.GRU(WIDTH, WIDTH, batch_first=True)
        self.head = tnn.Linear(2 * WIDTH, ALPHABET)

    def read(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """A vector for each character, and the decoder's first state."""
        lengths = (source != 0).sum(1)
        packed = pack_padded_sequence(self.embedding(source), lengths, True, enforce_sorted=False)
        memory, ends = self.encoder(packed)
        return pad_packed_sequence(memory, True)[0], tcore.cat([ends[0], ends[1]], dim=1)[None]

    def write(
        self, source: Tensor, memory: Tensor, state: Tensor, previous: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits of the character after each of `previous`, and the decoder's next state."""
        query, state = self.decoder(self.embedding(previous), state)
        seen = F.scaled_dot_product_attention(
            query, memory, memory, (source != 0)[:, None], scale=1
        )
        return self.head(tcore.cat([query, seen], dim=2)), state

    def loss(self, source: Tensor, answer: Tensor) -> Tensor:
        logits, _ = self.write(source, *self.read(source), F.pad(answer[:, :-1], (1, 0)))
        return F.cross_entropy(logits.flatten(0, 1), answer.flatten())

    @tcore.no_grad()
    def translate(self, texts: list[str]) -> list[str]:
        source = encoded(texts)
        memory, state = self.read(source)
        answer = source.new_zeros(len(texts), 1)
        for _ in range(ANSWER_LENGTH):
            logits, state = self.write(source, memory, state, answer[:, -1:])
            answer = tcore.cat([answer, logits.argmax(2)], dim=1)
        return [bytes(row).decode() for row in answer[:, 1:].tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a sequence-to-sequence model on dates.")
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    random.seed(options.seed)
    days = [datetime.date(1900, 1, 1) + datetime.timedelta(count) for count in range(70_000)]
    random.shuffle(days)
    test, training = days[:500], days[500:]
    model = Translator()
    optimizer = tnn.optim.Adam(model.parameters(), lr=1e-2)
    schedule = tnn.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for step in range(options.steps):
        batch = random.sample(training, 32)
        loss = model.loss(encoded(written(batch)), encoded([day.isoformat() for day in batch]))
        optimizer.zero_grad()
        loss.backward()
        tnn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    texts = written(test)
    answers = model.translate(texts)
    for text, answer in zip(texts[:5], answers, strict=False):
        print(f"{text:>30} -> {answer}")
    right = sum(answer == day.isoformat() for answer, day in zip(answers, test, strict=True))
    print(f"test accuracy: {right / len(test):.2f}")


if __name__ == "__main__":
    main()
