"""Building an architecture of `thub.models` from a repository's config and weights, and back."""

from __future__ import annotations

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

import tcore
from tcore import Tensor
from thub import _archives, _cache
from thub._repos import Repo
from thub.models import GPT2, Bert, ImagePreprocessing, Model, ResNet, TextPreprocessing, ViT
from thub.models._config import Config
from thub.models.resnet import DEPTHS

FAMILIES: dict[str, type[Model]] = {"resnet": ResNet, "vit": ViT, "bert": Bert, "gpt2": GPT2}
ARCHITECTURES = {**FAMILIES, **dict.fromkeys(DEPTHS, ResNet)}
_FORMAT = 1  # of the folders that `save_pretrained` writes
_OWN_WEIGHTS = "model.pt"
_WEIGHTS = [n + e for n in ("model.safetensors", "pytorch_model.bin") for e in ("", ".index.json")]


def _read_json(path: Path) -> dict[str, Any]:
    if (size := path.stat().st_size) > 10**8:
        raise ValueError(f"thub: {path} has {size} bytes, which is past the limit of 10**8")
    text = path.read_bytes()
    try:
        if isinstance(value := json.loads(text), dict):
            return value
        cause = "no JSON object"
    except (ValueError, RecursionError) as error:
        starts = {b"": "empty", b"<": "a web page (HTML)", b"v": "perhaps a Git LFS pointer"}
        cause = starts.get(text.lstrip()[:1], f"truncated or corrupted ({error})")
    raise ValueError(f"thub: {path} is {cause}")


def read_config(repo: Repo) -> Config | None:
    return Config(_read_json(path), repo.name) if (path := repo.find("config.json")) else None


def family_of(config: Config | None) -> str | None:
    """Configs are ours, or of the transformers library, or of timm, which names no family."""
    if config is None:
        return None
    is_resnet = str(config.get("architecture")).startswith("resnet")
    family = str(config.get("model_type", "resnet" if is_resnet else None))
    return family if family in FAMILIES else None


def _options(family: str, config: Config) -> dict[str, Any]:
    if "thub_format" not in config:
        config.require(quantization_config=None, auto_map=None, pruned_heads={})
        return FAMILIES[family].options_from(config)
    config.require(thub_format=_FORMAT)
    return dict(config["options"])


def names_for(config: Config | None) -> list[str]:
    """The names under which `load` builds this config."""
    if config is None or (family := family_of(config)) is None:
        return []
    if family != "resnet":
        return [family]
    options = _options(family, config)
    size = tuple(options["depths"]), options["bottleneck"]
    return [family, *(name for name, known in DEPTHS.items() if known == size)]


def _read_weights(repo: Repo, names: list[str]) -> dict[str, Tensor]:
    def find(*names: str) -> Path:
        if not all(map(_archives.is_inside, names)) or not (path := repo.find(*names)):
            raise FileNotFoundError(f"thub: {repo.name} has no weights in {' or '.join(names)}")
        return path

    paths = [find(*names)]
    if paths[0].name.endswith(".index.json"):
        shards = Config(_read_json(paths[0]), repo.name)["weight_map"].values()
        paths = [find(shard) for shard in sorted(set(map(str, shards)))]
    weights: dict[str, Tensor] = {}
    for path in paths:
        # Not mapped: a model should outlive changes to its files.
        part = tcore.load(path, map_location="cpu", mmap=False)
        if not isinstance(part, dict) or not all(map(tcore.is_tensor, part.values())):
            raise ValueError(f"thub: {path} is no state dict")
        weights |= part
    return weights


def _check_fit(model: Model, weights: dict[str, Tensor], what: str) -> None:
    expected = {name: tuple(value.shape) for name, value in model.state_dict().items()}
    found = {name: tuple(value.shape) for name, value in weights.items()}
    faults = [
        f"{name} is {found.get(name, 'missing')} and should be {expected.get(name, 'absent')}"
        for name in {**expected, **found}
        if expected.get(name) != found.get(name)
    ]
    if faults:
        more = f"; and {len(faults) - 4} more" if len(faults) > 4 else ""
        raise RuntimeError(f"{what}: {'; '.join(faults[:4])}{more}")


def _describe(model: Model, repo: Repo, config: Config) -> None:
    """Give the model its labels and its preprocessing."""
    if "thub_format" in config:
        kind = ImagePreprocessing if isinstance(model, (ResNet, ViT)) else TextPreprocessing
        settings = config.get("preprocessing")
        model.labels, model.preprocessing = config.get("labels"), settings and kind(**settings)
        return
    model.labels = config.labels() if model.options["num_classes"] else None
    if not isinstance(model, (ResNet, ViT)):
        ids = {key: config.get(key) for key in ("pad_token_id", "bos_token_id", "eos_token_id")}
        model.preprocessing = TextPreprocessing(repo.name, model.options["max_length"], **ids)
    elif "pretrained_cfg" in config:
        model.preprocessing = ImagePreprocessing.from_timm(config.section("pretrained_cfg"))
    elif path := repo.find("preprocessor_config.json"):
        settings = Config(_read_json(path), repo.name)
        model.preprocessing = ImagePreprocessing.from_transformers(settings)


def build(
    repo: Repo,
    config: Config,
    *,
    pretrained: bool = True,
    num_classes: int | None = None,
    dtype: tcore.dtype | None = None,
    device: tcore.device | str | int | None = None,
) -> Model:
    family = family_of(config) or ""
    cls, options, is_ours = FAMILIES[family], _options(family, config), "thub_format" in config
    if pretrained:
        weights = _read_weights(repo, [_OWN_WEIGHTS] if is_ours else _WEIGHTS)
        if not is_ours:
            weights = cls.adapt(weights, options)
        with tcore.device("meta"):  # no time or memory goes on values that would be replaced
            model = cls(**options)
        for name, value in model.state_dict().items():
            if name.endswith("num_batches_tracked"):  # which older files lack
                weights.setdefault(name, tcore.zeros_like(value, device="cpu"))
        _check_fit(model, weights, f"thub: the weights of {repo.name} do not fit its config")
        model.load_state_dict(weights, assign=True)
    else:
        model = cls(**options)
    _describe(model, repo, config)
    if dtype or not is_ours:
        model.to(dtype or tcore.get_default_dtype())
    model.to(tcore.get_default_device() if device is None else device)
    if num_classes is not None:
        model.replace_head(num_classes)
    return model.eval()


def save_pretrained(model: Model, folder: str | os.PathLike[str]) -> None:
    """Write a model of `thub.models`, with its labels and preprocessing, for `load` to read.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     thub.save_pretrained(thub.models.ResNet([1], [8], num_classes=2), folder)
    ...     thub.load(folder, "resnet", source="local").fc
    Linear(in_features=8, out_features=2, bias=True)
    """
    family = next((name for name, cls in FAMILIES.items() if type(model) is cls), None)
    if family is None:
        raise TypeError(
            f"save_pretrained: a {type(model).__name__} is no architecture of thub.models; write"
            " its state_dict() with tcore.save, and a hubconf.py that builds it"
        )
    weights, options = model.state_dict(), dict(model.options)
    head = weights.get("fc.weight" if family == "resnet" else "classifier.weight")
    options["num_classes"] = 0 if head is None else len(head)  # it may have been assigned by hand
    with tcore.device("meta"):
        rebuilt = type(model)(**options)
    _check_fit(rebuilt, weights, "save_pretrained: the model no longer has its architecture")
    labels = None if model.labels is None else list(model.labels)
    if labels is not None and len(labels) != options["num_classes"]:
        raise ValueError(
            f"save_pretrained: there are {len(labels)} labels for {options['num_classes']} classes"
        )
    settings = model.preprocessing and dataclasses.asdict(model.preprocessing)
    config = {"thub_format": _FORMAT, "model_type": family, "options": options}
    config |= {"labels": labels, "preprocessing": settings}
    json.dumps(config)  # fail before anything is replaced
    Path(folder).mkdir(parents=True, exist_ok=True)
    tcore.save(weights, Path(folder, _OWN_WEIGHTS))
    _cache.write_json(Path(folder, "config.json"), config)
