"""Learn to balance a pole on a cart, with REINFORCE (Williams, 1992).

    python examples/reinforce.py

The policy pushes the cart left or right. An episode ends when the pole leans 12 degrees, when the
cart leaves the track, or after 300 steps. A batch of episodes is simulated at once.
"""

import argparse
import math

import tcore
import tnn
from tcore import Tensor
from tnn.distributions import Categorical

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
TOTAL_MASS, POLE_MASS, HALF_LENGTH = 1.1, 0.1, 0.5
LONGEST, DISCOUNT = 300, 0.99


def advance(state: Tensor, action: Tensor) -> Tensor:
    """One Euler step of (position, speed, angle, spin), by the equations of Barto et al. (1983)."""
    _, speed, angle, spin = state.unbind(1)
    sin, cos = angle.sin(), angle.cos()
    push = (FORCE * (2 * action - 1) + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
    turn = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / TOTAL_MASS))
    acceleration = push - POLE_MASS * HALF_LENGTH * turn * cos / TOTAL_MASS
    return state + TICK * tcore.stack([speed, acceleration, spin, turn], dim=1)


@tcore.no_grad()
def play(policy: tnn.Module, episodes: int) -> list[Tensor]:
    """The states, the actions and whether the episode still ran, each as (steps, episodes, ...)."""
    state = tcore.empty(episodes, 4).uniform_(-0.05, 0.05)
    running = tcore.ones(episodes, dtype=tcore.bool)
    history = []
    while running.any() and len(history) < LONGEST:
        action = Categorical(logits=policy(state)).sample()
        history.append((state, action, running))
        state = tcore.where(running[:, None], advance(state, action), state)
        running = running & (state[:, 0].abs() < 2.4) & (state[:, 2].abs() < math.radians(12))
    return [tcore.stack(column) for column in zip(*history, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Balance a pole with REINFORCE.")
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tcore.manual_seed(options.seed)
    policy = tnn.Sequential(tnn.Linear(4, 32), tnn.Tanh(), tnn.Linear(32, 2))
    optimizer = tnn.optim.Adam(policy.parameters(), lr=2e-2)
    for update in range(options.updates):
        states, actions, running = play(policy, 32)
        if update % 10 == 0:
            print(f"update {update}: mean steps balanced {running.sum(0).float().mean():.0f}")
        # Each step earns 1, so a return is a geometric sum over the steps that were left.
        left = running.flip(0).cumsum(0).flip(0)
        returns = (1 - DISCOUNT**left) / (1 - DISCOUNT)
        baseline = returns.sum(1, keepdim=True) / running.sum(1, keepdim=True)
        log_chances = Categorical(logits=policy(states)).log_prob(actions)
        optimizer.zero_grad()
        (-log_chances * (returns - baseline))[running].mean().backward()
        optimizer.step()
    print(f"mean steps balanced: {play(policy, 100)[2].sum(0).float().mean():.0f}")


if __name__ == "__main__":
    main()
