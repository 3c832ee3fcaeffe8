"""A Tree-LSTM (Tai et al., 2015) learns to evaluate terms such as max(2, add(4, 3)), modulo 5.

    python examples/tree_network.py

Each expression has a shape of its own, and plain recursion builds a network of that shape. The
model is told only each whole expression's value, and is tested on deeper ones than it trained on.
"""

import argparse
import operator
import random

import tcore
import tnn
import tnn.functional as F
from tcore import Tensor

MODULUS, WIDTH = 5, 48
OPERATIONS = {"add": operator.add, "min": min, "max": max}

Tree = int | tuple[str, "Tree", "Tree"]


def random_tree(depth: int) -> Tree:
    """An expression of just that depth."""
    if depth == 0:
        return random.randrange(MODULUS)
    branches = random_tree(depth - 1), random_tree(random.randrange(depth))
    return random.choice(list(OPERATIONS)), *random.sample(branches, 2)


def value(tree: Tree) -> int:
    if isinstance(tree, int):
        return tree
    name, left, right = tree
    return OPERATIONS[name](value(left), value(right)) % MODULUS


def text(tree: Tree) -> str:
    return str(tree) if isinstance(tree, int) else f"{tree[0]}({text(tree[1])}, {text(tree[2])})"


class TreeLSTM(tnn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.leaves = tnn.Parameter(tcore.randn(MODULUS, WIDTH))
        self.gates = tnn.ModuleDict({name: tnn.Linear(2 * WIDTH, 5 * WIDTH) for name in OPERATIONS})
        self.head = tnn.Linear(WIDTH, MODULUS)

    def encode(self, tree: Tree) -> tuple[Tensor, Tensor]:
        """A node's output and its memory, from those of its children."""
        if isinstance(tree, int):
            return self.leaves[tree].tanh(), self.leaves[tree]
        (left, left_memory), (right, right_memory) = self.encode(tree[1]), self.encode(tree[2])
        new, gates = self.gates[tree[0]](tcore.cat([left, right])).split([WIDTH, 4 * WIDTH])
        write, keep_left, keep_right, show = gates.sigmoid().chunk(4)
        memory = write * new.tanh() + keep_left * left_memory + keep_right * right_memory
        return show * memory.tanh(), memory

    def forward(self, trees: list[Tree]) -> Tensor:
        return self.head(tcore.stack([self.encode(tree)[0] for tree in trees]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a Tree-LSTM to evaluate expressions.")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    random.seed(options.seed)
    model = TreeLSTM()
    optimizer = tnn.optim.Adam(model.parameters(), lr=1e-2)
    schedule = tnn.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for step in range(options.steps):
        trees = [random_tree(random.randint(1, 3)) for _ in range(16)]
        loss = F.cross_entropy(model(trees), tcore.tensor([value(tree) for tree in trees]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    trees = [random_tree(4) for _ in range(300)]
    with tcore.no_grad():
        guesses = model(trees).argmax(1).tolist()
    print(f"{text(trees[0])} is {value(trees[0])}, and the model says {guesses[0]}")
    right = sum(guess == value(tree) for guess, tree in zip(guesses, trees, strict=True))
    print(f"test accuracy: {right / len(trees):.2f}")


if __name__ == "__main__":
    main()
