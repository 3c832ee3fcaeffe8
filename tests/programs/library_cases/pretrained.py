"""Real weights through transformers: text, images and speech."""

import numpy as np
import torch
import transformers as hf
from PIL import Image
from skimage.data import chelsea


def _voice(seconds=2, rate=16000):
    """A gliding tone with overtones, in bursts as long as syllables."""
    time = np.arange(seconds * rate) / rate
    phase = 2 * np.pi * (140 * time + 15 * time**2)
    tone = sum(np.sin(k * phase) / k for k in range(1, 12))
    return (0.1 * tone * np.sin(3 * np.pi * time) ** 2).astype(np.float32)


def whisper_transcription():
    processor = hf.AutoProcessor.from_pretrained("openai/whisper-tiny")
    model = hf.AutoModelForSpeechSeq2Seq.from_pretrained("openai/whisper-tiny")
    features = processor(_voice(), sampling_rate=16000, return_tensors="pt").input_features
    output = model.generate(
        features,
        language="en",
        max_new_tokens=6,
        return_token_timestamps=True,
        return_dict_in_generate=True,
        output_logits=True,
    )
    return features, output["sequences"].tolist(), output["logits"][0], output["token_timestamps"]


def speech_pipeline():
    recognise = hf.pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")
    options = {"max_new_tokens": 6, "num_beams": 1, "language": "en"}
    return recognise(_voice(), return_timestamps=True, generate_kwargs=options)


def wav2vec2_fine_tuning():
    processor = hf.AutoProcessor.from_pretrained("facebook/wav2vec2-base-960h")
    model = hf.AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    model.wav2vec2.requires_grad_(False)
    batch = processor(audio=_voice(1), text="AH OH", sampling_rate=16000, return_tensors="pt")
    output = model(**batch)
    output.loss.backward()
    return output.loss, output.logits, model.lm_head.weight.grad


def text_pipeline():
    write = hf.pipeline("text-generation", "distilbert/distilgpt2", device="cpu")
    return [
        write("The old lighthouse", max_new_tokens=8, do_sample=sample) for sample in (False, True)
    ]


def image_pipeline():
    classify = hf.pipeline("image-classification", "microsoft/resnet-50", device="cpu")
    return classify(Image.fromarray(chelsea()), top_k=2)


def object_detection():
    detect = hf.pipeline("object-detection", "facebook/detr-resnet-50", device="cpu")
    detect.image_processor.size = {"shortest_edge": 200, "longest_edge": 320}
    return detect(Image.fromarray(chelsea()), threshold=0.9)


def image_features():
    processor = hf.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = hf.AutoModel.from_pretrained("facebook/dinov2-small")
    batch = processor(Image.fromarray(chelsea()), return_tensors="pt")
    with torch.inference_mode():
        return batch.pixel_values, model(**batch).pooler_output
