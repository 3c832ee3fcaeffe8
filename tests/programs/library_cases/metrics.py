"""torchmetrics: each metric is updated with two batches, and then computed."""

from functools import partial

import torch
import torchmetrics as tm
from torchmetrics import audio, classification, clustering, image, nominal, retrieval, text

INPUTS = {
    "classes": lambda: (torch.randn(40, 4).softmax(1), torch.randint(4, (40,))),
    "binary": lambda: (torch.rand(40), torch.randint(2, (40,))),
    "labels": lambda: (torch.randint(4, (40,)), torch.randint(4, (40,))),
    "numbers": lambda: (x := torch.rand(40), x + torch.rand(40)),
    "images": lambda: (x := torch.rand(2, 3, 48, 48), 0.7 * x + 0.3 * torch.rand_like(x)),
    "sounds": lambda: (x := torch.randn(2, 800), x + torch.randn_like(x)),
    "queries": lambda: (torch.rand(40), torch.randint(2, (40,)), torch.randint(3, (40,))),
    "texts": lambda: (["the cat sat on the mat"], ["a cat sat on the red mat"]),
    "points": lambda: (torch.randn(40, 3), torch.randint(3, (40,))),
}
METRICS = {
    "classes": [
        partial(getattr(classification, f"Multiclass{name}"), 4)
        for name in [
            "Accuracy",
            "AUROC",
            "AveragePrecision",
            "CalibrationError",
            "CohenKappa",
            "ConfusionMatrix",
            "F1Score",
            "HingeLoss",
            "JaccardIndex",
            "MatthewsCorrCoef",
        ]
    ],
    "binary": [
        partial(classification.BinaryROC),
        partial(classification.BinaryPrecisionRecallCurve, 10),
    ],
    "labels": [
        partial(clustering.AdjustedMutualInfoScore),
        partial(clustering.AdjustedRandScore),
        partial(nominal.CramersV, 4),
        partial(nominal.TheilsU, 4),
    ],
    "numbers": [
        partial(getattr(tm, name))
        for name in [
            "ExplainedVariance",
            "KendallRankCorrCoef",
            "MeanSquaredLogError",
            "PearsonCorrCoef",
            "R2Score",
            "SpearmanCorrCoef",
        ]
    ],
    "images": [
        partial(image.PeakSignalNoiseRatio, 1.0),
        partial(image.StructuralSimilarityIndexMeasure),
        partial(image.SpectralAngleMapper),
        partial(image.VisualInformationFidelity),
    ],
    "sounds": [
        partial(audio.ScaleInvariantSignalNoiseRatio),
        partial(audio.SignalDistortionRatio, filter_length=32),
    ],
    "queries": [partial(retrieval.RetrievalMAP), partial(retrieval.RetrievalNormalizedDCG)],
    "texts": [partial(text.WordErrorRate), partial(text.CHRFScore), partial(text.EditDistance)],
    "points": [partial(clustering.CalinskiHarabaszScore), partial(clustering.DunnIndex)],
}


def _measure(make_metric, make_batch):
    metric = make_metric()
    first = metric(*make_batch())
    metric.update(*make_batch())
    return first, metric.compute()


def collections_and_wrappers():
    accuracy = classification.MulticlassAccuracy(4)
    collection = tm.MetricCollection(
        {
            "error": 1 - accuracy.clone(),
            "recall": tm.ClasswiseWrapper(classification.MulticlassRecall(4, average=None)),
            "bootstrap": tm.BootStrapper(accuracy, 5),
        }
    )
    collection.update(*INPUTS["classes"]())
    return collection.compute()


FAMILIES = {
    metric.func.__name__: partial(_measure, metric, INPUTS[kind])
    for kind, metrics in METRICS.items()
    for metric in metrics
}
