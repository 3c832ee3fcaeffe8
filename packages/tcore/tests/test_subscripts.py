import numpy as np
import pytest
from numpy import s_

import tcore

ARRAY = np.arange(60).reshape(3, 4, 5)
MASK = ARRAY[:, :, 0] % 3 == 0
BASIC = [
    *(s_[1], s_[-1, 2], s_[()], s_[...], s_[None], s_[1:, ::2], s_[..., None, 1], s_[:, 9:]),
    *(s_[np.int32(1), -9:2], s_[None, 0, ..., 1::9, None], s_[:: 2**40], s_[2:1]),
]
ADVANCED = [
    *(s_[[2, 0]], s_[:, [1, 3], [0, 4]], s_[[0, 1], :, [2, 3]], s_[MASK], s_[MASK, 1:]),
    *(s_[MASK, [1]], s_[..., ARRAY[0, 0] > 2], s_[True], s_[False], s_[[]], s_[None, range(2)]),
]


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("index", BASIC + ADVANCED, ids=repr)
def test_reading_agrees_with_numpy(index, tracked):
    x = tcore.tensor(ARRAY, dtype=tcore.float32, requires_grad=tracked)
    assert x[index].shape == ARRAY[index].shape
    assert x[index].tolist() == ARRAY[index].tolist()
    assert x[index].requires_grad == tracked


@pytest.mark.parametrize("index", BASIC, ids=repr)
def test_basic_indices_give_new_views(index):
    x = tcore.tensor(ARRAY)
    assert x[index] is not x and x[index]._base is x


@pytest.mark.parametrize("index", BASIC + ADVANCED, ids=repr)
def test_writing_agrees_with_numpy(index):
    x, expected = tcore.tensor(ARRAY), ARRAY.copy()
    x[index] = expected[index] = -1
    assert x.tolist() == expected.tolist()
    x[index] = tcore.tensor(-ARRAY[index])[None]
    expected[index] = -ARRAY[index]
    assert x.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("index", "error", "words"),
    [
        (s_[0, 4], IndexError, "4"),
        (s_[0, 0, 0, 0], IndexError, "too many"),
        (s_[2**70], IndexError, "index"),
        (s_[1.0], IndexError, "float"),
        (s_[[0.5]], IndexError, "float32"),
        (s_[[3]], IndexError, "3"),
        (s_[::-1], ValueError, "positive"),
        (s_["a":], TypeError, "slice"),
    ],
)
def test_bad_indices_raise(index, error, words):
    with pytest.raises(error, match=words):
        tcore.tensor(ARRAY)[index]


def test_an_index_that_changes_the_tensor_reads_it_as_changed():
    x = tcore.ones(1000)

    class Shrinking:
        def __index__(self):
            x.data = tcore.ones(1)
            return 999

    with pytest.raises(IndexError, match="999"):
        x[Shrinking()]
