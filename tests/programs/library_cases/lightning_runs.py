"""Lightning's trainer and its callbacks, in one process and in two."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import lightning
import torch
from lightning.pytorch import callbacks
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from lightning.pytorch.utilities.model_summary import summarize
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from torchmetrics.classification import MulticlassAccuracy

OPTIONS = {
    "plain": dict,
    "clipped": lambda: {"gradient_clip_val": 0.1, "accumulate_grad_batches": 2},
    "float64": lambda: {"precision": "64-true", "detect_anomaly": True},
    "profiled": lambda: {"profiler": "simple", "enable_progress_bar": True},
    "averaged": lambda: {"callbacks": [callbacks.StochasticWeightAveraging(0.01, 1)]},
    "pruned": lambda: {"callbacks": [callbacks.ModelPruning("l1_unstructured", amount=0.2)]},
    "watched": lambda: {
        "callbacks": [
            callbacks.EarlyStopping("loss"),
            callbacks.LearningRateMonitor(),
            callbacks.DeviceStatsMonitor(),
        ]
    },
}


class Classifier(lightning.LightningModule):
    def __init__(self, lr=0.1):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3))
        self.accuracy = MulticlassAccuracy(3)
        self.example_input_array = torch.zeros(1, 6)

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        return nn.functional.cross_entropy(self(batch[0]), batch[1])

    def validation_step(self, batch):
        self.accuracy(self(batch[0]), batch[1])
        self.log("accuracy", self.accuracy)
        self.log("loss", self.training_step(batch), sync_dist=True)

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), self.hparams.lr, momentum=0.9)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.8)]


def _loaders():
    x = torch.randn(64, 6)
    data = TensorDataset(x, x[:, :3].argmax(1))
    return DataLoader(data, 8, shuffle=True), DataLoader(data, 16)


def _trainer(**options):
    usual = {"accelerator": "cpu", "max_epochs": 3, "enable_progress_bar": False}
    return lightning.Trainer(**usual | options, logger=CSVLogger("logs"), log_every_n_steps=2)


def _fit(make_options):
    trainer, model = _trainer(**make_options()), Classifier()
    if trainer.precision == "64-true":  # Lightning does not convert the example
        model.example_input_array = model.example_input_array.double()
    trainer.fit(model, *_loaders())
    metrics = trainer.callback_metrics
    return metrics["loss"].item(), metrics["accuracy"].item(), model.net[2].weight.tolist()


def resumed_and_reloaded():
    loaders, first, second = _loaders(), _trainer(max_epochs=1), _trainer()
    first.fit(Classifier(), *loaders)
    second.fit(Classifier(), *loaders, ckpt_path=first.checkpoint_callback.best_model_path)
    model = Classifier.load_from_checkpoint(second.checkpoint_callback.best_model_path)
    return second.global_step, second.predict(model, DataLoader(torch.randn(4, 6), 2))


def summary():
    table = summarize(Classifier(), max_depth=-1)
    return table.param_nums, table.out_sizes, table.total_flops


def learning_rate_finder():
    found = Tuner(_trainer()).lr_find(Classifier(), *_loaders(), num_training=15)
    return found.results["loss"]


def fabric_in_bfloat16():
    fabric = lightning.Fabric(accelerator="cpu", precision="bf16-mixed")
    model = nn.Linear(6, 3)
    model, optimizer = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.01))
    for x, y in fabric.setup_dataloaders(_loaders()[0]):
        optimizer.zero_grad()
        fabric.backward(nn.functional.cross_entropy(model(x), y))
        optimizer.step()
    fabric.save("state.ckpt", {"model": model, "optimizer": optimizer})
    return fabric.load("state.ckpt")["model"]["weight"]


class ByHand(Classifier):
    """It steps its own optimizer, on a loss over the samples of all ranks."""

    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch):
        scores, labels = self.all_gather((self(batch[0]), batch[1]), sync_grads=True)
        loss = nn.functional.cross_entropy(scores.flatten(0, 1), labels.flatten())
        if self.training:
            self.optimizers().zero_grad()
            self.manual_backward(loss)
            self.optimizers().step()
        return loss


def _on_this_rank(strategy):
    options = {"strategy": strategy, "devices": 2}
    result = _fit(lambda: options)
    trainer, model, loaders = _trainer(**options), ByHand(), _loaders()
    trainer.fit(model, *loaders)
    return result, trainer.validate(model, loaders[1], verbose=False)


def _two_processes(strategy):
    """Lightning starts the other rank by running the module again, or by forking."""
    folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    subprocess.run(
        [sys.executable, "-m", __name__, strategy], env=variables, check=True, timeout=280
    )
    return json.loads(Path("result.json").read_text())


FAMILIES = {
    **{name: partial(_fit, options) for name, options in OPTIONS.items()},
    "ddp": partial(_two_processes, "ddp"),
    "ddp_fork": partial(_two_processes, "ddp_fork"),
}

if __name__ == "__main__":
    lightning.seed_everything(0)
    result = _on_this_rank(sys.argv[1])
    if lightning.pytorch.utilities.rank_zero_only.rank == 0:
        Path("result.json").write_text(json.dumps(result))
