"""Real models from Hugging Face (3 GB, cached), against known answers and against transformers."""

import pytest
import skimage.data
import torch
import transformers
from PIL import Image

import tcore
import thub

CAT = Image.fromarray(skimage.data.chelsea())
TEXTS = [
    "Paris is the [MASK] of France.",
    "Ada Lovelace wrote to Charles Babbage about his engine.",
]
REFERENCES = {
    "image-classification": transformers.AutoModelForImageClassification,
    "fill-mask": transformers.AutoModelForMaskedLM,
    "token-classification": transformers.AutoModelForTokenClassification,
    "text-ranking": transformers.AutoModelForSequenceClassification,
    "feature-extraction": transformers.AutoModel,
    "text-generation": transformers.AutoModelForCausalLM,
}


def known(*models):
    found = [e for e in thub.search() if e.model in models and not e.repo.startswith("timm/")]
    return pytest.mark.parametrize("entry", found, ids=lambda entry: entry.repo)


@pytest.fixture(autouse=True)
def no_grad():
    with tcore.no_grad(), torch.no_grad():
        yield


def assert_close(ours, theirs, rtol=0.0):
    print(f"largest difference: {(torch.from_dlpack(ours) - theirs).abs().max():.1e}")
    torch.testing.assert_close(torch.from_dlpack(ours), theirs, atol=1e-4, rtol=rtol)


def test_resnet18_sees_an_egyptian_cat():
    model = thub.load("timm/resnet18.a1_in1k", "resnet18")
    assert (model.preprocessing.shorter_side, model.preprocessing.interpolation) == (235, "bicubic")
    probability = model(model.preprocessing(CAT)[None])[0].softmax(0)[285].item()
    print(probability)
    assert round(probability, 2) == 0.96 and model.labels[285] == "Egyptian cat"


def test_resnet50_sees_a_cat():
    model = thub.load("timm/resnet50.a1_in1k", "resnet50")
    assert "cat" in model.labels[model(model.preprocessing(CAT)[None]).argmax()]


def test_distilgpt2_continues_greedily():
    model = thub.load("distilbert/distilgpt2", "gpt2")
    ids = model.generate(tcore.tensor([[464, 3616, 286, 1204, 318]]), 8)
    assert ids[0, 5:].tolist() == [284, 307, 7247, 355, 257, 2187, 11, 290]


@known("resnet50", "vit")
def test_image_model_and_its_preprocessing_match_transformers(entry):
    model = thub.load(entry.repo, entry.model)
    reference = REFERENCES[entry.task].from_pretrained(entry.repo)
    kind = "ViT" if entry.model == "vit" else "ConvNext"
    processor = getattr(transformers, f"{kind}ImageProcessorPil").from_pretrained(entry.repo)
    ours, theirs = model.preprocessing(CAT)[None], processor(CAT, return_tensors="pt").pixel_values
    assert_close(ours, theirs)
    assert_close(model(ours), reference(theirs).logits)
    assert dict(enumerate(model.labels)) == reference.config.id2label


@known("bert")
def test_bert_matches_transformers(entry):
    tokenizer = transformers.AutoTokenizer.from_pretrained(entry.repo)
    inputs = tokenizer(TEXTS, ["Yes.", "No."], padding=True, return_tensors="pt")
    ours = thub.load(entry.repo, "bert")(**{k: tcore.from_dlpack(v) for k, v in inputs.items()})
    theirs = REFERENCES[entry.task].from_pretrained(entry.repo)(**inputs, output_hidden_states=True)
    assert_close(ours.last_hidden_state, theirs.hidden_states[-1])
    if entry.task == "feature-extraction":
        assert_close(ours.pooler_output, theirs.pooler_output)
    else:
        assert_close(ours.logits, theirs.logits)


@known("gpt2")
def test_gpt2_matches_transformers(entry):
    ids = transformers.AutoTokenizer.from_pretrained(entry.repo)(TEXTS[1:]).input_ids
    theirs = REFERENCES[entry.task].from_pretrained(entry.repo)(torch.tensor(ids)).logits
    # Its logits are near -100, where one step of float32 is 8e-6.
    assert_close(thub.load(entry.repo, "gpt2")(tcore.tensor(ids)), theirs, rtol=1e-5)
