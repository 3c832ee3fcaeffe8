import pytest

import tautograd
import tcore
import tnn


class Root(tnn.Module):
    def forward(self, x):
        return x.sqrt()


@pytest.mark.parametrize("value", [-1.0, 0.0], ids=["forward", "backward"])
def test_anomaly_names_the_module_and_its_line(value):
    model = tnn.Sequential(tnn.Identity(), tnn.Sequential(Root()))
    expected = r"return x.sqrt\(\)\n  in Sequential.1.0 \(Root\)$"
    with pytest.raises(RuntimeError, match=expected), tautograd.detect_anomaly():
        (model(tcore.tensor(value, requires_grad=True)) * 0).backward()


def test_healthy_training_is_the_same_in_anomaly_mode():
    def train():
        tcore.manual_seed(0)
        layers = [tnn.Conv2d(1, 2, 3), tnn.BatchNorm2d(2), tnn.ReLU(True), tnn.MaxPool2d(2)]
        model = tnn.Sequential(*layers, tnn.Flatten(), tnn.Dropout(), tnn.Linear(8, 3))
        optimizer = tnn.optim.Adam(model.parameters())
        scores = model(tcore.randn(2, 1, 6, 6))
        tnn.functional.cross_entropy(scores, tcore.tensor([0, 2])).backward()
        optimizer.step()
        return model.state_dict()

    tcore.testing.assert_close(tautograd.detect_anomaly()(train)(), train(), rtol=0, atol=0)
