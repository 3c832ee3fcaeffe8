"""The CTC loss on the GPU against the CPU."""

import pytest
from parity import check, for_dtypes, indices, sample, with_gaps

import tautograd  # noqa: F401
import tcore
import tcuda
from tcore import ops


def compare(log_probs, targets, *settings):
    def loss(log_probs, targets):
        losses, log_alpha = ops._ctc_loss(log_probs, targets, *settings)
        return losses, log_alpha.detach()

    check(loss, log_probs, targets, grad=True)


@for_dtypes("float32", "float64")
@pytest.mark.parametrize("zero_infinity", [False, True])
@pytest.mark.parametrize("joined", [False, True])
def test_repeated_empty_and_impossible_targets(dtype, zero_infinity, joined):
    steps, lengths = [12, 9, 2, 5, 0, 0], [5, 3, 4, 0, 0, 1]
    targets = indices(4, sum(lengths)).int() if joined else with_gaps(indices(4, 6, 7))
    log_probs = with_gaps(sample(12, 6, 5, dtype=dtype).log_softmax(2))
    compare(log_probs, targets, steps, lengths, 2, zero_infinity)


def test_more_states_and_classes_than_threads():
    log_probs = sample(150, 1, 300, dtype=tcore.float64).log_softmax(2)
    compare(log_probs, indices(40, 1, 135) + 1, [150], [135], 0, False)


def test_an_empty_batch():
    compare(sample(3, 0, 4), indices(4, 0, 2), [], [], 0, False)


def test_a_bad_target_is_reported():
    ops._ctc_loss(sample(3, 1, 4).cuda(), tcore.tensor([[1, 7]]).cuda(), [3], [2])
    with pytest.raises((IndexError, RuntimeError), match="7"):
        tcuda.synchronize()
