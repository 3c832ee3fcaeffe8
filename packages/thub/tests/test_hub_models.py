"""Tiny random models. tests/pretrained compares real ones with the transformers library."""

import json

import numpy as np
import pytest
from PIL import Image

import tcore
import thub
import tnn
from tcore.testing import assert_close
from thub import models

SMALL = {"width": 8, "depth": 2, "heads": 2}
IDS = tcore.tensor([[3, 1, 4, 1, 5], [2, 7, 1, 8, 2]])
MAKERS = {
    "resnet": lambda: models.ResNet([1, 2], [8, 16], True, num_classes=3, stem_width=4),
    "vit": lambda: models.ViT(image_size=16, patch_size=8, num_classes=3, **SMALL),
    "bert": lambda: models.Bert(vocabulary=9, head="words", pooler=False, **SMALL),
    "gpt2": lambda: models.GPT2(vocabulary=9, max_length=16, **SMALL),
}


def lively(name):
    """With weights large enough that every input matters."""
    tcore.manual_seed(0)
    model = MAKERS[name]()
    for parameter in model.parameters():
        tnn.init.normal_(parameter, std=0.7)
    return model.eval()


def logits_of(model):
    if isinstance(model, (models.ResNet, models.ViT)):
        return model(tcore.arange(2 * 3 * 256.0).sin().view(2, 3, 16, 16))
    return model(IDS).logits if isinstance(model, models.Bert) else model(IDS)


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (models.resnet18, 11_689_512),
        (models.resnet34, 21_797_672),
        (models.resnet50, 25_557_032),
        (models.resnet101, 44_549_160),
        (models.resnet152, 60_192_808),
        (models.ViT, 86_567_656),
        (models.Bert, 109_482_240),
        (models.GPT2, 124_439_808),
    ],
)
def test_published_parameter_counts(make, count):
    with tcore.device("meta"):
        assert sum(parameter.numel() for parameter in make().parameters()) == count


def test_gpt2_against_numpy():
    model = lively("gpt2").double()
    w = {name: value.numpy() for name, value in model.state_dict().items()}

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    x = w["words.weight"][IDS[0].numpy()] + w["positions.weight"][:5]
    for block in "blocks.0", "blocks.1":
        q, k, v = (
            linear(norm(x, f"{block}.norm1"), f"{block}.qkv").reshape(5, 3, 2, 4).swapaxes(0, 1)
        )
        shares = np.tril(np.exp(np.einsum("ihd,jhd->hij", q, k) / 2))
        mixed = np.einsum("hij,jhd->ihd", shares / shares.sum(-1, keepdims=True), v)
        x = x + linear(mixed.reshape(5, 8), f"{block}.project")
        h = linear(norm(x, f"{block}.norm2"), f"{block}.expand")
        h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
        x = x + linear(h, f"{block}.contract")
    np.testing.assert_allclose(model(IDS)[0].detach(), norm(x, "norm") @ w["words.weight"].T, 1e-9)


def test_cache_gives_the_logits_of_the_whole_text():
    model, cache = lively("gpt2"), models.KeyValueCache()
    pieces = [model(piece, cache=cache) for piece in IDS.split([2, 1, 2], 1)]
    assert_close(tcore.cat(pieces, 1), model(IDS))


def test_generation_is_greedy_and_ignores_left_padding():
    model, ids = lively("gpt2"), IDS
    for _ in range(6):
        ids = tcore.cat([ids, model(ids)[:, -1:].argmax(2)], 1)
    assert tcore.equal(model.generate(IDS, 6), ids)
    assert tcore.equal(model.generate(IDS, 6, temperature=5.0, top_k=1), ids)
    mask = tcore.tensor([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]])
    assert_close(model(IDS, mask)[1:, 2:], model(IDS[1:, 2:]))
    padded = model.generate(IDS, 6, attention_mask=mask)
    assert tcore.equal(padded[1:, 2:], model.generate(IDS[1:, 2:], 6))
    model.options["eos_token_id"] = ids[0, 5].item()
    assert tcore.equal(model.generate(IDS[:1], 6), ids[:1, :6])


def test_sampling_follows_the_distribution():
    model, generator = lively("gpt2"), tcore.Generator().manual_seed(0)
    drawn = model.generate(IDS[:1, :1].expand(4000, 1), 1, temperature=2.0, generator=generator)
    expected = (model(IDS[:1, :1])[0, 0] / 2).softmax(0)
    assert_close(drawn[:, 1].bincount(minlength=9) / 4000, expected, atol=0.03, rtol=0)


def test_bert_ignores_padding():
    model, mask = lively("bert"), tcore.tensor([[1, 1, 1, 0, 0]] * 2)
    assert_close(model(IDS, mask).logits[:, :3], model(IDS[:, :3]).logits)


@pytest.mark.parametrize("name", MAKERS)
def test_saved_folder_gives_the_same_model_and_takes_a_new_head(name, tmp_path):
    model = lively(name)
    if name in ("resnet", "vit"):
        model.labels, model.preprocessing = list("abc"), models.ImagePreprocessing((16, 16), None)
    thub.save_pretrained(model, tmp_path)
    loaded = thub.load(tmp_path, name, source="local")
    assert tcore.equal(logits_of(loaded), logits_of(model))
    assert (loaded.labels, loaded.preprocessing) == (model.labels, model.preprocessing)

    tuned = thub.load(tmp_path, name, source="local", num_classes=2)
    assert tuned.labels is None and logits_of(tuned).shape[-1] == 2
    old, new = model.state_dict(), tuned.state_dict()
    changed = [key for key in new if key not in old or not tcore.equal(old[key], new[key])]
    assert changed and all(key.startswith(("fc.", "classifier.", "pooler.")) for key in changed)
    logits_of(tuned.train()).square().sum().backward()
    assert all(parameter.grad is not None for parameter in tuned.parameters())
    thub.save_pretrained(tuned, tmp_path)
    assert tcore.equal(
        logits_of(thub.load(tmp_path, name, source="local")), logits_of(tuned.eval())
    )


def test_timm_config_brings_labels_and_preprocessing_and_fixes_the_depth(tmp_path):
    settings = {"tag": "a1_in1k", "crop_pct": 0.95, "mean": [0.5] * 3, "std": [0.25] * 3}
    config = {"architecture": "resnet18", "num_classes": 1000, "pretrained_cfg": settings}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with tcore.device("meta"):
        model = thub.load(tmp_path, "resnet18", source="local", pretrained=False)
    assert (len(model.labels), model.labels[285]) == (1000, "Egyptian cat")
    assert (model.preprocessing.shorter_side, model.preprocessing.interpolation) == (235, "bicubic")
    with pytest.raises(RuntimeError, match="it has resnet, resnet18"):
        thub.load(tmp_path, "resnet50", source="local")


def test_preprocessing_crops_the_centre_and_normalises(tmp_path):
    pixels = np.arange(4 * 8 * 3, dtype=np.uint8).reshape(4, 8, 3)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    found = models.ImagePreprocessing((2, 2), 4, mean=[0, 0.1, 0.2], std=[1, 2, 4])(
        tmp_path / "a.png"
    )
    expected = (pixels[1:3, 3:5] / 255 - [0, 0.1, 0.2]) / [1, 2, 4]
    np.testing.assert_allclose(found.permute(1, 2, 0), expected, atol=1e-7)


def test_changed_model_is_saved_only_if_it_can_be_rebuilt(tmp_path):
    model = lively("resnet")
    model.fc = tnn.Linear(16, 7)
    thub.save_pretrained(model, tmp_path)
    model.fc = tnn.Sequential(model.fc)
    with pytest.raises(RuntimeError, match=r"fc\.0\.weight"):
        thub.save_pretrained(model, tmp_path)
    with pytest.raises(TypeError, match="hubconf"):
        thub.save_pretrained(model.fc, tmp_path)
    assert thub.load(tmp_path, "resnet", source="local").fc.out_features == 7


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lively("gpt2")(IDS[0]), "batch, tokens"),
        (lambda: lively("gpt2").generate(IDS, 13), "16 positions"),
        (lambda: lively("gpt2").generate(IDS, temperature=-1), "negative"),
        (lambda: lively("gpt2").generate(IDS, 1, attention_mask=IDS > 2), "pad on the left"),
        (lambda: lively("bert")(IDS, IDS[:, 1:]), "attention_mask"),
        (lambda: lively("vit")(tcore.ones(1, 3, 8, 8)), "16, 16"),
        (lambda: lively("resnet").replace_head(-1), "num_classes"),
        (lambda: models.GPT2(vocabulary=2, width=8, heads=3), "3 heads"),
        (lambda: models.Bert(head="sequence"), "num_classes"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
