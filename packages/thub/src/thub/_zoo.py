"""The repositories on Hugging Face that are known to load."""

from __future__ import annotations

from typing import NamedTuple


class KnownModel(NamedTuple):
    """``thub.load(repo, model)`` gives a model for `task`."""

    repo: str
    model: str
    task: str


_KNOWN = (
    KnownModel("timm/resnet18.a1_in1k", "resnet18", "image-classification"),
    KnownModel("timm/resnet50.a1_in1k", "resnet50", "image-classification"),
    KnownModel("microsoft/resnet-50", "resnet50", "image-classification"),
    KnownModel("google/vit-base-patch16-224", "vit", "image-classification"),
    KnownModel("google-bert/bert-base-uncased", "bert", "fill-mask"),
    KnownModel("google-bert/bert-base-cased", "bert", "fill-mask"),
    KnownModel("dslim/bert-base-NER", "bert", "token-classification"),
    KnownModel("cross-encoder/ms-marco-MiniLM-L6-v2", "bert", "text-ranking"),
    KnownModel("sentence-transformers/all-MiniLM-L6-v2", "bert", "feature-extraction"),
    KnownModel("distilbert/distilgpt2", "gpt2", "text-generation"),
    KnownModel("openai-community/gpt2", "gpt2", "text-generation"),
)


def search(query: str = "", task: str | None = None) -> list[KnownModel]:
    """The known models that have each word of `query` in their name or task. It uses no network.

    >>> [found.repo for found in thub.search("distil", task="text-generation")]
    ['distilbert/distilgpt2']
    """
    tasks = sorted({entry.task for entry in _KNOWN})
    if task is not None and task not in tasks:
        raise ValueError(f"search: no model has the task {task!r}; there are {', '.join(tasks)}")
    words = query.lower().split()
    return [
        entry
        for entry in _KNOWN
        if task in (None, entry.task) and all(word in " ".join(entry).lower() for word in words)
    ]
