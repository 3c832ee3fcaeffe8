import numpy as np
import pytest

import tcore


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("general", [True, False])
def test_it_finds_the_extreme_pairs_of_a_batch(largest, general):
    a, b = np.random.default_rng(0).normal(size=(2, 2, 30, 30))
    a, b = a + a.mT, np.eye(30) + general * (b @ b.mT / 30)
    tcore.manual_seed(0)
    found = tcore.lobpcg(tcore.tensor(a), 2, tcore.tensor(b) if general else None, largest=largest)
    values, vectors = (x.numpy() for x in found)
    wanted = np.sort(np.linalg.eigvals(np.linalg.solve(b, a)).real)
    np.testing.assert_allclose(values, (wanted[:, ::-1] if largest else wanted)[:, :2])
    np.testing.assert_allclose(a @ vectors, b @ vectors * values[:, None], atol=1e-6)
    np.testing.assert_allclose(vectors.mT @ b @ vectors, [np.eye(2)] * 2, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"k": 3}, ValueError),
        ({"method": "qr"}, ValueError),
        ({"tracker": print}, NotImplementedError),
    ],
)
def test_bad_arguments_raise(options, error):
    with pytest.raises(error, match="lobpcg"):
        tcore.lobpcg(tcore.eye(8), **options)
