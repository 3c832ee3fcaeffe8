"""A language model of characters, with one LSTM layer in each process. Needs tcore[mpi].

    python -m tcore.distributed.run --nproc-per-node 2 examples/split_lstm.py

No rank builds the whole model. A batch goes through in four micro-batches, so the second layer
works on one while the first works on the next. The text is Python's language reference, which comes
with the interpreter, and its last tenth is held out.
"""

import argparse
from pydoc_data.topics import topics

import tcore
import tcore.distributed as dist
import tnn
import tnn.functional as F
from tcore import Tensor
from tnn.parallel import PipelineStage, Schedule1F1B, build_stage

BYTES, WIDTH, LENGTH = 256, 128, 32


class Recurrent(tnn.LSTM):
    def __init__(self) -> None:
        super().__init__(WIDTH, WIDTH, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)[0]


LAYERS = [
    lambda: tnn.Embedding(BYTES, WIDTH),
    Recurrent,
    Recurrent,
    lambda: tnn.Linear(WIDTH, BYTES),
]


def surprise(logits: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1), target.flatten())


def passages(text: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Random pieces of the text, and the same pieces one character later."""
    pieces = text.unfold(0, LENGTH + 1, 1)[tcore.randint(len(text) - LENGTH, (count,))]
    return pieces[:, :-1], pieces[:, 1:]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train an LSTM whose layers are on two ranks.")
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    dist.init_process_group("mpi")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    tcore.manual_seed(options.seed)  # so that the first and last ranks draw the same passages
    text = tcore.tensor(list(" ".join(" ".join(dict.fromkeys(topics.values())).split()).encode()))
    training, test = text.tensor_split([len(text) * 9 // 10])
    layers = build_stage(LAYERS, rank, ranks)
    stage = PipelineStage(layers, rank, ranks, "cpu")
    pipeline = Schedule1F1B(stage, n_microbatches=4, loss_fn=surprise)
    optimizer = tnn.optim.Adam(layers.parameters(), lr=1e-2)
    schedule = tnn.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    losses: list[Tensor] = []
    for step in range(options.steps):
        inputs, target = passages(training, 32)
        optimizer.zero_grad()
        pipeline.step(inputs, target=target, losses=losses)
        optimizer.step()
        schedule.step()
        if stage.is_last and step % 100 == 0:
            print(f"step {step}: loss {tcore.stack(losses).mean():.2f}")

    inputs, target = passages(test, 256)
    logits = pipeline.eval(inputs)
    if stage.is_last:
        counts = training.bincount(minlength=BYTES) + 1
        alone = -(counts / counts.sum())[test].log().mean()
        print(f"test loss of letter frequencies alone: {alone:.2f}")
        print(f"test loss of the model: {surprise(logits, target):.2f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
